# Manipulation. Needs the signal target_age, as in config/memory.yaml.
task: pick_and_place
slots: [target]
phases:
  approach_object: {timeout: 30s}
  pre_grasp:
    requires: target_age < 0.2
    guards: [{when: target_age > 0.8, fail: target_lost}]   # a shorter loss is ignored
    timeout: 20s
  grasp: {timeout: 5s, on_restart: pre_grasp}
  lift: {timeout: 10s}
  place_confirm: {timeout: 30s}
recovery:
  reacquire_target: {next: pre_grasp, timeout: 30s}
retry:
  - {phase: grasp, code: grasp_slip, limit: 2, backoff: 500ms}
rollback:
  - {code: [target_lost, precondition], to: reacquire_target, limit: 3}
  - {phase: grasp, to: pre_grasp, limit: 1}
