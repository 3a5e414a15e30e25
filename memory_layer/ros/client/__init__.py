"""The Python client for skills and executives, and what front ends use to reach the nodes."""
