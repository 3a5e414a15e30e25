"""Publishing a case to ROS nodes: live ones, or the user's program in a sandbox."""
