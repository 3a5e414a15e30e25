"""Plans: a work order as a tree of steps with dependencies.

`operations` change a plan, `questions` ask about it, and `store` keeps it in the log.
"""
