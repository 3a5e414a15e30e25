"""The small things that every other package needs.

Errors, files, SQLite, units, the clock, ids, health, and the data directory's layout.
"""
