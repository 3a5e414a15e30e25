"""The last seconds of every topic: the ring that holds them, its clock, and its signals."""
