"""The relations that hold between a healthy part's inputs and its outputs.

`relation` says what one is. The other modules each check one part, and `models` lists them.
"""
