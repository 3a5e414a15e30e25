"""Tables for other tools: one case's signals, or episodes and takeovers for training."""
