"""Plans: a work order as a tree of steps with dependencies, kept in the log."""
