"""The command line. Verbs parse, call and print; the work is done elsewhere.

`verbs` lists them all, and `common` has their shared options.
"""
