"""The command line. Verbs parse, call and show; the work is done elsewhere."""
