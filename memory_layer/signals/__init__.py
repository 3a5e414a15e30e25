"""Numbers and conditions from raw messages.

`decoder` reads fields, `derive` makes signals of them, and `feed` streams those to `conditions`.
"""
