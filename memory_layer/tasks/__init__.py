"""Task tables, and the state machine that runs them.

`machine` takes `commands` and gives events. It reads no clock and no file, so a case can be rerun.
"""
