rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  duration:
    nanoseconds: 4500000000
  starting_time:
    nanoseconds_since_epoch: 1800000001940000000
  message_count: 1807
  topics_with_message_count:
  - topic_metadata:
      name: /imu
      type: sensor_msgs/msg/Imu
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 451
  - topic_metadata:
      name: /joint_commands
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 451
  - topic_metadata:
      name: /joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 451
  - topic_metadata:
      name: /left_foot
      type: geometry_msgs/msg/WrenchStamped
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 451
  - topic_metadata:
      name: /robot_description
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 1
  - topic_metadata:
      name: /memory/events
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 10\n  reliability: 1\n  durability:\
        \ 2\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:\
        \ false"
      type_description_hash: ''
    message_count: 2
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - 20270115-080005-916b7e5b_0.mcap
  files:
  - path: 20270115-080005-916b7e5b_0.mcap
    duration:
      nanoseconds: 4500000000
    starting_time:
      nanoseconds_since_epoch: 1800000001940000000
    message_count: 1807
  custom_data: null
  ros_distro: ''
