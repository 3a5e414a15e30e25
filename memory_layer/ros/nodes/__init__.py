"""The four nodes, with their topics and services. Their logic is in `service` and `ring`."""
