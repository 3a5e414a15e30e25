"""Understanding cases after the fact, with no ROS: verdicts, reports, buckets and searches."""
