tasks: [pick.yaml]
