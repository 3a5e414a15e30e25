# A starting point. Every key may be left out; docs/configuration.md lists them all.
robot_id: humanoid-01
window: {before: 20s, after: 5s}
discover: true                  # the usual topics, and these as well:
topics:
  - {name: /head_camera/compressed, max_rate: 2}
triggers:
  - {source: perception, type: fail, cooldown: 1min}
provenance:
  parameters: [/controller*]
