VENV := .venv$(if $(ROS_DISTRO),-$(ROS_DISTRO))
BIN := $(VENV)/bin

.PHONY: demo test test-gazebo test-embeddings test-fleet lint bench chaos

demo: $(VENV)/ready
	@$(BIN)/memory-layer demo

test: lint
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(ARGS)

test-gazebo: $(VENV)/ready-to-test $(if $(MEMORY_LAYER_GAZEBO),,.gazebo/ready)
	$(BIN)/python -m pytest test/gazebo/test_gazebo.py $(ARGS)

test-embeddings: $(VENV)/ready-to-test
	$(BIN)/python -m pip install -q -e '.[embeddings]' $(TORCH)
	$(BIN)/python -m pytest test/lessons/test_embeddings.py $(ARGS)

test-fleet: $(VENV)/ready-to-test $(if $(MEMORY_LAYER_SERVERS),,.servers/ready)
	$(BIN)/python -m pytest -n 2 test/fleet/test_fleet.py $(ARGS)

bench: $(VENV)/ready-to-test
	cd test && ../$(BIN)/python -m benchmarks $(ARGS)

chaos: $(VENV)/ready-to-test
	MEMORY_LAYER_ROUNDS=1000 $(BIN)/python -m pytest -s --timeout 7200 test/ros/nodes/test_chaos.py

lint: $(VENV)/ready-to-test
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

$(VENV)/ready: setup.py .ci/make-venv .ci/ros-wheels.txt
	@.ci/make-venv $(VENV)
	@touch $@

$(VENV)/ready-to-test: $(VENV)/ready .ci/linters.txt
	$(BIN)/python -m pip install -q -e '.[test]' -r .ci/linters.txt
	@touch $@

.gazebo/ready:
	.ci/conda-install .gazebo gz-sim8 gz-sim8-python gz-math7-python
	@touch $@

.servers/ready:
	.ci/conda-install .servers postgresql seaweedfs
	@touch $@
