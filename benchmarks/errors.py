class BenchmarkError(Exception):
    """A reason why no figure can be trusted."""
