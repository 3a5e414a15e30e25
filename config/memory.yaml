# A starting point. Every key may be left out; docs/configuration.md lists them all.
# `memory-layer init` writes a configuration with signals and detectors that fit your robot.
robot_id: humanoid-01
window: {before: 20s, after: 5s}
discover: true                  # the usual topics, those that signals read, and these:
topics:
  - {name: teleop/*, role: operator}
  - {name: head_camera*/compressed, max_rate: 2}
signals:
  target_age: {topic: target, as: age}
  wrist_force: {topic: wrist/wrench, field: wrench.force, as: norm}
  door_angle: {topic: door/angle}
  charge_current: {topic: battery, field: current}
triggers:
  - {source: perception, type: fail, cooldown: 1min}
tasks: [tasks/pick_and_place.yaml, tasks/open_door.yaml, tasks/dock_and_charge.yaml]
provenance:
  parameters: [controller*]
