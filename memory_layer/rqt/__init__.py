"""The rqt plugin: a `panel` that shows a live robot or a case.

Only `plugin` needs rqt, and only a live source needs ROS.
"""
