"""Measures a running kernel against its limits."""

import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from grader.kernel.hosts.paths import end_request
from grader.records.trace import Limit
from grader.rubric.schema import Limits
from grader.run.processes import family

POLL_SECONDS = 0.1
LONGEST_TICK = 1.0  # a longer gap means that the machine was asleep
BUSY_MACHINE = 25  # even a kernel that waits for the processor is charged 1 second in this many
MAX_FILES = 20_000
MAX_DEPTH = 100  # deeper folders take too long to measure


class Watchdog:
    """Its clock runs while the kernel computes or sleeps, but not while it waits for a core."""

    def __init__(self, pid: int, home: Path, limits: Limits, wall_clock: bool = False) -> None:
        self.wall_clock = wall_clock
        self.pid, self.home, self.limits = pid, home, limits
        self.seconds = 0.0
        self.memory = 0
        self._polled = time.monotonic()
        self._cpu: dict[int, float] = {}
        self._memory_at_start = 0
        self.poll()
        self.seconds, self._memory_at_start = 0.0, self.memory

    def poll(self) -> Limit | None:
        now = time.monotonic()
        elapsed, self._polled = min(now - self._polled, LONGEST_TICK), now
        # On a busy machine the grader is late too, and finds a kernel that has long been done.
        slept = min(elapsed, 2 * POLL_SECONDS)
        members = family(self.pid)
        alive = busy = False
        computed, memory, unlinked = 0.0, 0, 0
        for process in members:
            with suppress(psutil.Error), process.oneshot():
                alive |= process.pid == self.pid and process.status() != psutil.STATUS_ZOMBIE
                busy = busy or _has_busy_thread(process.pid)
                cpu = sum(process.cpu_times()[:4])  # with children too brief to be seen
                computed += cpu - self._cpu.get(process.pid, 0)
                self._cpu[process.pid] = cpu
                memory += _own_memory(process, shares_pages=len(members) > 1)
                unlinked += _unlinked_bytes(process.pid)
                if os.path.lexists(end_request(self.home, process.pid)):
                    process.kill()
        # Elsewhere even a sleeping process is called running, so only its progress can tell.
        busy |= sys.platform != "linux" and computed > elapsed / BUSY_MACHINE
        charged = max(min(computed, elapsed), elapsed / BUSY_MACHINE, 0 if busy else slept)
        self.seconds += elapsed if self.wall_clock else charged
        self.memory = memory - self._memory_at_start
        if not alive:
            return "crash"
        if self.memory > self.limits.memory:
            return "memory"
        if len(members) > self.limits.processes:
            return "processes"
        return "disk" if self._over_disk(unlinked) else None

    def _over_disk(self, used: int) -> bool:
        folders, files = [(str(self.home), 0)], 0
        while folders:
            folder, depth = folders.pop()
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        files += 1
                        used += entry.stat(follow_symlinks=False).st_size
                        if entry.is_dir(follow_symlinks=False):
                            folders.append((entry.path, depth + 1))
                        if files > MAX_FILES or depth > MAX_DEPTH or used > self.limits.disk:
                            return True
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # closed or too deep to measure
                return True
        return used > self.limits.disk


def _has_busy_thread(pid: int) -> bool:
    """A process's status is that of its main thread, which may be waiting for the others."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/stat", "rb") as file:
                if file.read().rpartition(b") ")[2].startswith((b"R", b"D")):
                    return True
    return False


def _own_memory(process: psutil.Process, shares_pages: bool) -> int:
    """Resident memory that is not a mapped file. Forked workers count their common pages once."""
    with suppress(OSError):
        name, fields = (
            ("smaps_rollup", ("Pss_Anon:", "Pss_Shmem:"))
            if shares_pages
            else ("status", ("RssAnon:", "RssShmem:"))
        )
        lines = Path(f"/proc/{process.pid}/{name}").read_text(errors="replace").splitlines()
        if sizes := [int(line.split()[1]) * 1024 for line in lines if line.startswith(fields)]:
            return sum(sizes)
    return process.memory_info().rss


def _unlinked_bytes(pid: int) -> int:
    size = 0
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):  # closed since it was listed
                status = descriptor.stat()
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    size += status.st_size
    return size
