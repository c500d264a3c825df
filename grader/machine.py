"""The cores and the memory that there are, also inside a container, and the user's cache."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from platformdirs import user_cache_path

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def cores() -> int:
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    counts += [math.ceil(quota / period) for quota, period in quotas if quota > 0]
    return min(count or 1 for count in counts)


def memory() -> int:
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().available, *(limit for (limit,) in limits)])


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each above it. Version 2 has no controller."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents) if controller in controllers.split(",") else ():
                with suppress(OSError, ValueError):  # no such file, or "max"
                    texts = [(CGROUPS / controller / folder / name).read_text() for name in names]
                    yield [int(word) for text in texts for word in text.split()]


def default_jobs(memory_each: int) -> int:
    return max(1, min(cores(), memory() // memory_each))


def cache_folder() -> Path:
    return user_cache_path("notebook-grader")
