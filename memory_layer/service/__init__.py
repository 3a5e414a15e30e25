"""What the nodes do, with no ROS. `ros/nodes` connects each part to its topics.

`task_context` and `failure_trigger` are the main loops, and `log_writer` owns the log.
"""
