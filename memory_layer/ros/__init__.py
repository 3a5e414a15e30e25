"""The nodes and the client: thin shells that connect the core to ROS 2."""
