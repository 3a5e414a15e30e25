name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  wheels:
    name: all tests, with ROS from wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: sudo sysctl -w net.core.rmem_max=4194304
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none, micromamba-binary-path: /home/runner/.local/bin/micromamba}
      - run: .ci/run

  colcon:
    name: colcon test, ${{ matrix.distro }}, ${{ matrix.rmw }}, ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size 1g --privileged # some tests mount a small file system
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
      - name: Install
        run: |
          apt-get update
          apt-get install -y python3-pip "ros-$ROS_DISTRO-rmw-${{ matrix.rmw }}-cpp"
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src -y
          numpy=$(python3 -c 'import numpy; print(numpy.__version__)')
          python3 -m pip install --user "numpy==$numpy" 'pydantic>=2.7' mcap rosbags mujoco hypothesis plotly jinja2 pillow pyarrow mcp networkx
      - name: Build and test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          source install/setup.bash
          colcon test --event-handlers console_direct+ --return-code-on-test-failure
          colcon test-result --verbose
