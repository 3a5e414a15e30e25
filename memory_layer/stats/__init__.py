"""Statistics on tasks, counted from the log.

`counting` turns events into `rows`, which `store` keeps after the events have been pruned.
`queries` sums them, on a robot or in a fleet, for `summary` and `comparison`.
"""
