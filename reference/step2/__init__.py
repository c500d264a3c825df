"""Step 2, the bigram model trained by gradient descent. Start with `solution.py`."""
