task: pick
slots: [target]
phases:
  reach: {timeout: 30s}
  grasp: {timeout: 5s, on_restart: reach}
  lift: {timeout: 30s}
retry:
  - {phase: grasp, code: grasp_slip, limit: 2, backoff: 500ms}
