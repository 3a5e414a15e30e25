name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  wheels:
    name: all tests, with Jazzy from wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Allow a 4 MB receive buffer, and the replay's sandbox
        run: sudo sysctl -w net.core.rmem_max=4194304 kernel.apparmor_restrict_unprivileged_userns=0
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none, micromamba-binary-path: /home/runner/.local/bin/micromamba}
      - run: .ci/run
        env:
          TORCH_INDEX: https://download.pytorch.org/whl/cpu # PyPI's build brings gigabytes of CUDA

  kilted:
    name: the ROS tests, with Kilted from wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - name: Allow a 4 MB receive buffer, and the replay's sandbox
        run: sudo sysctl -w net.core.rmem_max=4194304 kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/apt-install
      - run: make test-ros WHEELS=kilted
        env:
          MEMORY_LAYER_CI: "1" # a test that would skip for want of a tool fails

  colcon:
    name: ROS from apt, ${{ matrix.distro }}, ${{ matrix.rmw }}, ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size 1g --privileged # for the replay's sandbox, and tests that mount a disk
    strategy:
      fail-fast: false
      matrix:
        include:
          - {distro: humble, rmw: fastrtps, runner: ubuntu-24.04}
          - {distro: humble, rmw: cyclonedds, runner: ubuntu-24.04}
          - {distro: humble, rmw: fastrtps, runner: ubuntu-24.04-arm}
          - {distro: jazzy, rmw: fastrtps, runner: ubuntu-24.04}
          - {distro: kilted, rmw: fastrtps, runner: ubuntu-24.04}
    env:
      RMW_IMPLEMENTATION: rmw_${{ matrix.rmw }}_cpp
      MEMORY_LAYER_REQUIRE_ROS: "1" # a skipped test is a failure
      PIP_BREAK_SYSTEM_PACKAGES: "1"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/memory_layer
      - name: Install as the README says
        run: |
          src/memory_layer/.ci/apt-install python3-pip python3-venv "ros-$ROS_DISTRO-rmw-${{ matrix.rmw }}-cpp"
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src -y --skip-keys python3-rosbags-pip
          numpy=$(python3 -c 'import numpy; print(numpy.__version__)')
          python3 -m pip install --user "numpy==$numpy" 'pydantic>=2.7' mcap rosbags
      - name: Build, with links and without
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build --symlink-install --build-base /tmp/build --install-base /tmp/install
          colcon build
      - name: Test
        run: |
          source install/setup.bash
          make -C src/memory_layer pytest
