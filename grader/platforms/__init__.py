"""Gradescope and CI."""
