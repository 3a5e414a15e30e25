# Navigation without an operator. Needs the signal charge_current, as in config/memory.yaml.
task: dock_and_charge
slots: [dock]
phases:
  walk_to_dock: {timeout: 5min}
  align: {timeout: 30s, on_restart: walk_to_dock}
  connect: {until: charge_current > 0.5 for 2s, timeout: 20s, on_restart: align}
recovery:
  back_off: {timeout: 15s}
retry:
  - {phase: walk_to_dock, code: path_blocked, limit: 5, backoff: 2s, backoff_factor: 2}
  - {phase: align, limit: 1}
rollback:
  - {phase: [align, connect], undo: [back_off], to: align, limit: 3}
otherwise: fail
