"""Jinja templates of everything that a person reads."""
