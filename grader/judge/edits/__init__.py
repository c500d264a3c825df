"""Finds the statement to change by trying small edits. Start with `amendment.py`."""
