# A robot in Gazebo, through ros_gz_bridge. Use it with `profile: gazebo` and `use_sim_time`.
discover: true
signals:
  joint_position: {topic: joint_states, field: position}
  joint_velocity: {topic: joint_states, field: velocity}
  joint_effort: {topic: joint_states, field: effort}
  joints_age: {topic: joint_states, as: age}
  tilt: {topic: imu, field: orientation, as: tilt}
  spin: {topic: imu, field: angular_velocity, as: norm}
  acceleration: {topic: imu, field: linear_acceleration, as: norm, smooth: 10ms}  # hides solver spikes
  # A contact sensor publishes no message while it has no contact.
  left_contact: {topic: left_foot/contact, field: contacts, as: length, max_age: 100ms, when_silent: 0}
  right_contact: {topic: right_foot/contact, field: contacts, as: length, max_age: 100ms, when_silent: 0}
  support: {of: [left_contact, right_contact], as: support}
detectors:
  fall: {when: tilt > 0.8, for: 50ms, rearm: 1s, scope: stop}
  impact: {when: acceleration > 60, rearm: 1s}
  joints_silent: {when: finite(joints_age) and joints_age > 1, scope: degraded}
  # There is no detector for frozen sensors: a sensor without noise repeats its value at rest.
