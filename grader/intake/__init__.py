"""Stage 1: from the files that people hand in to submissions."""
