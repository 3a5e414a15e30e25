"""Why a case happened.

`changes` finds the signals that moved, `evidence` ties them to modules, and `diagnosis` decides.
"""
