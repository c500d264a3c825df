"""Times the grader beside nbgrader and otter-grader: `python -m benchmarks --help`."""
