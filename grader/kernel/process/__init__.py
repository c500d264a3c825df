"""The kernel as a process: forked, confined and driven."""
