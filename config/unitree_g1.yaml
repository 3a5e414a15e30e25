# The Unitree G1, with 23 to 29 joints. Use it with `profile: unitree_g1`, with unitree_hg sourced.
# The joints' order and effort limits are those of the URDFs in unitree_ros, robots/g1_description.
discover: true
signals:
  joint_position:
    topic: lowstate
    field: motor_state[:29].q
    names: &joints [
      left_hip_pitch_joint, left_hip_roll_joint, left_hip_yaw_joint, left_knee_joint,
      left_ankle_pitch_joint, left_ankle_roll_joint, right_hip_pitch_joint, right_hip_roll_joint,
      right_hip_yaw_joint, right_knee_joint, right_ankle_pitch_joint, right_ankle_roll_joint,
      waist_yaw_joint, waist_roll_joint, waist_pitch_joint, left_shoulder_pitch_joint,
      left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint, left_wrist_roll_joint,
      left_wrist_pitch_joint, left_wrist_yaw_joint, right_shoulder_pitch_joint,
      right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint,
      right_wrist_roll_joint, right_wrist_pitch_joint, right_wrist_yaw_joint]
  joint_velocity: {topic: lowstate, field: "motor_state[:29].dq", names: *joints}
  joint_effort: {topic: lowstate, field: "motor_state[:29].tau_est", names: *joints}
  joint_temperature: {topic: lowstate, field: "motor_state[:29].temperature[1]", names: *joints}
  joint_position_command: {topic: lowcmd, field: "motor_cmd[:29].q", names: *joints}
  joint_velocity_command: {topic: lowcmd, field: "motor_cmd[:29].dq", names: *joints}
  joint_effort_command: {topic: lowcmd, field: "motor_cmd[:29].tau", names: *joints}
  mode_machine: {topic: lowstate, field: mode_machine}
  joint_load:
    of: [joint_effort, mode_machine]
    # For the revision 1.0 models (4, 5, 6 and 9), and for any model that is not listed below.
    divide_by: {
      left_hip_pitch_joint: 88, left_hip_roll_joint: 139, left_hip_yaw_joint: 88,
      left_knee_joint: 139, left_ankle_pitch_joint: 35, left_ankle_roll_joint: 35,
      right_hip_pitch_joint: 88, right_hip_roll_joint: 139, right_hip_yaw_joint: 88,
      right_knee_joint: 139, right_ankle_pitch_joint: 35, right_ankle_roll_joint: 35,
      waist_yaw_joint: 88, waist_roll_joint: 35, waist_pitch_joint: 35,
      left_shoulder_pitch_joint: 25, left_shoulder_roll_joint: 25, left_shoulder_yaw_joint: 25,
      left_elbow_joint: 25, left_wrist_roll_joint: 25, left_wrist_pitch_joint: 5,
      left_wrist_yaw_joint: 5, right_shoulder_pitch_joint: 25, right_shoulder_roll_joint: 25,
      right_shoulder_yaw_joint: 25, right_elbow_joint: 25, right_wrist_roll_joint: 25,
      right_wrist_pitch_joint: 5, right_wrist_yaw_joint: 5}
    divide_by_mode:
      1: &deprecated {left_hip_roll_joint: 88, right_hip_roll_joint: 88}
      2: *deprecated
      3: *deprecated
      10: &hips {left_hip_pitch_joint: 139, right_hip_pitch_joint: 139}
      11: *hips
      12: *hips
      13: &wrists {
        left_wrist_pitch_joint: 13.4, left_wrist_yaw_joint: 13.4,
        right_wrist_pitch_joint: 13.4, right_wrist_yaw_joint: 13.4}
      14: *wrists
      15: &both {<<: [*hips, *wrists]}
      16: *both
  tilt: {topic: lowstate, field: imu_state.quaternion, as: tilt, order: wxyz}
  spin: {topic: lowstate, field: imu_state.gyroscope, as: norm}
  acceleration: {topic: lowstate, field: imu_state.accelerometer, as: norm}
  imu_unchanged: {of: acceleration, as: unchanged}
  joints_age: {topic: lowstate, as: age}
  # From bit 0 up: R1, L1, start, select, R2, L2, F1, F2; and A, B, X, Y, up, right, down, left.
  remote_shoulders: {topic: lowstate, field: "wireless_remote[2]"}
  remote_buttons: {topic: lowstate, field: "wireless_remote[3]"}
detectors:
  fall: {when: tilt > 0.8, for: 50ms, rearm: 1s, scope: stop}
  impact: {when: acceleration > 60, rearm: 1s}
  effort_limit: {when: max(abs(joint_load)) > 0.95, for: 500ms, rearm: 1s, scope: degraded}
  overheating: {when: max(joint_temperature) > 100, for: 1s, rearm: 30s, scope: degraded}
  joints_silent: {when: finite(joints_age) and joints_age > 1, scope: degraded}
  imu_frozen: {when: imu_unchanged > 2, scope: degraded}
