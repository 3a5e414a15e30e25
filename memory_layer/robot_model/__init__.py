"""A robot's URDF: its links and joints, where they are, and the forces that move them."""
