"""What a case is: its files, the index of all cases, and their retention.

`writer` writes every case, `recording` opens one, and `manifest` is its `case.json`.
"""
