robot_id: demo-humanoid
version: demo-1
window: {before: 10s, after: 3s}
discover: true
topics: [/target]
triggers:
  - {code: grasp_slip, type: fail}    # by default, a failure that is retried makes no case
tasks: [pick_and_place.yaml]
provenance:
  files: [humanoid.urdf]
