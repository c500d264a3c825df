"""Bigrams over a list of names. Start with `solution.py`."""
