"""Stage 3: from evidence to findings, by the reference and the twin."""
