"""What `init` writes. `robot` begins it, and each other module adds one part of the robot."""
