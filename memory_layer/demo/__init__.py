"""A simulated humanoid that uses the memory as any robot would: through its public surface."""
