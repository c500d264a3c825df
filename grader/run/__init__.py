"""Stage 2: run a notebook within limits, and bring back validated evidence."""
