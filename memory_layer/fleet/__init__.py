"""From one robot to many: case files in an S3 store, and the index in PostgreSQL.

`sync` sends what `privacy` lets through, and `archive` searches the whole fleet.
"""
