"""Task tables, and the machine that runs them."""
