"""How many cores and how much memory there are, also inside a container."""

import os
from contextlib import suppress
from pathlib import Path

import psutil


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    limits = [psutil.virtual_memory().available]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.partition(":/")[2])
            for folder in (group, *group.parents):
                for name in (folder / "memory.max", "memory" / folder / "memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):
                        limits.append(int(("/sys/fs/cgroup" / name).read_text()))
    return min(limits)


def default_jobs(memory_each: int) -> int:
    return max(1, min(cores(), memory() // memory_each))
