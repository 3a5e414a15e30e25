"""The rqt plugin. Only `plugin` needs rqt, and only `live` needs ROS."""
