"""Running a case again through today's detectors and task tables.

`comparison` says what differs between two cases, and `pool` keeps cases as regression tests.
"""
