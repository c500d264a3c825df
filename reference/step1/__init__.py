"""Step 1, a bigram model from counts. Start with `solution.py`."""
