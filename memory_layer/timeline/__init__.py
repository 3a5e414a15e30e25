"""Events, and the log that keeps them in one order."""
