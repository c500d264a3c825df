"""The built-in assignments: their right answers and their named mistakes."""
