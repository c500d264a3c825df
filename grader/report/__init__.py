"""Stage 5: render a result for the student."""
