"""The ring: the last seconds of each topic, as raw messages in memory-mapped files.

`writer` is its one writer, and `reader` and `cursor` serve any number of readers.
"""
