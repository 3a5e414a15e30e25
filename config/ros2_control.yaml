# A robot on ros2_control, with its broadcasters and trajectory controller under their usual names.
# Use it with `profile: ros2_control`, and `remap` the topics that have other names.
discover: true
signals:
  joint_position: {topic: joint_states, field: position}
  joint_velocity: {topic: joint_states, field: velocity}
  joint_effort: {topic: joint_states, field: effort}
  joint_position_command: {topic: joint_trajectory_controller/controller_state, field: reference.positions}
  joint_velocity_command: {topic: joint_trajectory_controller/controller_state, field: reference.velocities}
  joints_age: {topic: joint_states, as: age}
  tilt: {topic: imu_sensor_broadcaster/imu, field: orientation, as: tilt}
  spin: {topic: imu_sensor_broadcaster/imu, field: angular_velocity, as: norm}
  acceleration: {topic: imu_sensor_broadcaster/imu, field: linear_acceleration, as: norm}
  imu_age: {topic: imu_sensor_broadcaster/imu, as: age}
  imu_unchanged: {of: acceleration, as: unchanged}
detectors:
  fall: {when: tilt > 0.8, for: 50ms, rearm: 1s, scope: stop}
  impact: {when: acceleration > 60, rearm: 1s}
  # `finite` stops these from firing before the first message on their topic.
  joints_silent: {when: finite(joints_age) and joints_age > 1, scope: degraded}
  imu_silent: {when: finite(imu_age) and imu_age > 1, scope: degraded}
  imu_frozen: {when: imu_unchanged > 2, scope: degraded}
  # Effort limits differ from robot to robot: `memory-layer init` takes them from your URDF.
