# Work with contact forces. Needs the signals wrist_force and door_angle, as in config/memory.yaml.
task: open_door
slots: [door]
phases:
  face_door: {timeout: 30s}
  grip_handle: {timeout: 10s, on_restart: face_door}
  turn_handle:
    guards: [{when: wrist_force > 80, for: 100ms, fail: jammed}]
    timeout: 5s
    on_restart: face_door
  push_open:
    until: door_angle > 1.2 for 200ms       # the door's angle ends this phase, not the skill
    guards: [{when: wrist_force > 120, for: 100ms, fail: blocked}]
    timeout: 15s
  walk_through: {timeout: 30s}
recovery:
  let_go: {timeout: 5s}
  step_back: {timeout: 10s}
retry:
  - {code: [locked, blocked], limit: 0}     # more force would not help
  - {phase: grip_handle, limit: 2, backoff: 1s}
rollback:
  - {code: [locked, blocked], to: face_door, limit: 0}
  - {phase: [turn_handle, push_open], undo: [let_go, step_back], to: face_door, limit: 2}
