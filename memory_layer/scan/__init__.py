"""Existing recordings: reading them, running the detectors over them, and learning from them."""
