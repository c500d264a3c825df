"""Quicker ways to the very same results, for what notebooks do a million times."""
