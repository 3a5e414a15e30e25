"""Episodes, and the lessons that they teach.

`reflection` turns episodes into lessons, `recall` finds them, and `experience` is the public API.
"""
