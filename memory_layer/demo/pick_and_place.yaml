task: pick_and_place
slots: [target]
phases:
  approach_object: {timeout: 30s}
  pre_grasp: {timeout: 30s}
  grasp: {timeout: 30s, on_restart: pre_grasp}
  lift: {}
  place_confirm: {}
retry:
  - {phase: grasp, code: grasp_slip, limit: 2, backoff: 500ms}
otherwise: fail
