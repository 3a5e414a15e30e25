task: pick_and_place
slots: [target]
phases:
  approach_object: {timeout: 30s}
  pre_grasp:
    requires: target_age < 0.2
    guards: [{when: target_age > 0.8, fail: target_lost}]
  grasp: {timeout: 30s, on_restart: pre_grasp}
  lift: {}
  place_confirm: {}
recovery:
  reacquire_target: {next: pre_grasp}
retry:
  - {phase: grasp, code: grasp_slip, limit: 2, backoff: 500ms}
rollback:
  - {code: target_lost, to: reacquire_target, limit: 3}
otherwise: fail
