"""Every reader and writer of bag files that needs no ROS.

`reader` opens MCAP, sqlite3 and ROS 1 bags alike, and `writer` writes rosbag2 bags.
"""
