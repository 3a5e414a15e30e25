"""Events, and the log that keeps them in one order.

`listeners` makes events of what a robot already publishes, and `filters` narrows a listing.
"""
