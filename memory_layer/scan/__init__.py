"""Existing bags and live samples: `scanner` cuts their cases, and `suggest/` writes a
configuration that fits them.
"""
