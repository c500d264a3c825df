"""What the assignments share. `model.py` has the right version of each operation."""
