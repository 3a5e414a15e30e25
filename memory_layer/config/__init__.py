"""The configuration file, made of each part's own settings and checked whole.

`model` lists the keys, and `setup` is what the nodes and the verbs are given.
"""
