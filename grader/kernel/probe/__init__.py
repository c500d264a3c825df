"""Records the values that a notebook computes. It judges nothing."""
