"""The relations that hold between a healthy part's inputs and its outputs.

`relation` says what one is. Each other module checks one part of the robot, and `models` lists them.
"""
