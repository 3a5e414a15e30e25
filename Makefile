# A sourced ROS is used. Otherwise it comes from wheels: Jazzy's, or Kilted's with WHEELS=kilted.
OTHER_WHEELS := $(addprefix -,$(filter-out jazzy,$(WHEELS)))
WHEEL_LIST := .ci/ros-wheels$(OTHER_WHEELS).txt
ifeq ($(wildcard $(WHEEL_LIST)),)
$(error WHEELS is $(WHEELS): choose jazzy or kilted)
endif
ifneq ($(and $(WHEELS),$(ROS_DISTRO)),)
$(error ROS $(ROS_DISTRO) is sourced: WHEELS needs a shell without it)
endif
VENV := .venv$(if $(ROS_DISTRO),-$(ROS_DISTRO))$(if $(OTHER_WHEELS),-wheels$(OTHER_WHEELS))
BIN := $(VENV)/bin
# On PYTHONPATH, a sourced workspace has another memory_layer, which pip would try to uninstall.
PIP_INSTALL := PYTHONPATH= $(BIN)/python -m pip install -q -c $(VENV)/constraints.txt

.PHONY: demo test pytest test-ros test-gazebo test-embeddings test-fleet test-lerobot lint bench chaos

demo: $(VENV)/ready
	@$(BIN)/memory-layer demo

test: lint pytest

pytest: $(VENV)/ready-to-test
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(ARGS)

test-ros: $(VENV)/ready-to-test
	$(BIN)/python -m pytest test/ros $(ARGS)

test-gazebo: $(VENV)/ready-to-test $(if $(MEMORY_LAYER_GAZEBO),,.gazebo/ready)
	$(BIN)/python -m pytest -n 2 --dist loadgroup test/gazebo/test_gazebo.py $(ARGS)

test-embeddings: $(VENV)/ready-to-test
	$(PIP_INSTALL) -e '.[embeddings]' $(TORCH)
	$(BIN)/python -m pytest test/lessons/test_embeddings.py $(ARGS)

test-fleet: $(VENV)/ready-to-test $(if $(MEMORY_LAYER_SERVERS),,.servers/ready)
	$(BIN)/python -m pytest -n 2 test/fleet/test_fleet.py $(ARGS)

test-lerobot: $(VENV)/ready-to-test $(if $(MEMORY_LAYER_LEROBOT),,.lerobot/ready)
	$(BIN)/python -m pytest test/export/test_in_lerobot.py $(ARGS)

bench: $(VENV)/ready-to-test
	cd test && ../$(BIN)/python -m benchmarks $(ARGS)

chaos: $(VENV)/ready-to-test
	MEMORY_LAYER_ROUNDS=1000 $(BIN)/python -m pytest -s --timeout 7200 test/ros/nodes/test_chaos.py

lint: $(VENV)/ready-to-test
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

$(VENV)/ready: setup.py memory_layer/ros/transport/_take_loop.c .ci/make-venv $(WHEEL_LIST)
	@.ci/make-venv $(VENV) $(WHEEL_LIST)
	@touch $@

$(VENV)/ready-to-test: $(VENV)/ready .ci/linters.txt
	$(PIP_INSTALL) -e '.[test]' -r .ci/linters.txt
	@touch $@

.gazebo/ready:
	.ci/conda-install .gazebo gz-sim8 gz-sim8-python gz-math7-python
	@touch $@

.servers/ready:
	.ci/conda-install .servers postgresql seaweedfs
	@touch $@

# LeRobot pins a PyTorch of its own, of several GB.
.lerobot/ready:
	python3 -m venv .lerobot
	PYTHONPATH= .lerobot/bin/python -m pip install -q 'lerobot==0.4.4'
	@touch $@
