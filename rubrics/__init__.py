"""The text of the built-in rubrics, and their expected values."""
