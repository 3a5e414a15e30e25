"""From a trigger to a case.

`detectors` raise alarms, `triggers` choose the events, and `recorder` keeps each in the `spool`.
"""
