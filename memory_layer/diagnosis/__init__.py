"""Why a case happened, and a warning before it does.

`inputs` and `grid` give the signals to `relations`, and a `baseline` is those, fitted to a robot.
`breaks` and `blame` find the cause: in a case through `case_check`, and live through `monitor`.
`evidence` adds what the events and the versions say, and `diagnosis` gives the `verdict`.
"""
