"""Runs commands side by side, and counts the time and memory of all that they start."""

import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyprctl

from benchmarks.errors import BenchmarkError
from benchmarks.tool import Command

SAMPLE_SECONDS = 0.005


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    pss: int  # peak bytes; 0 unless sampled
    rss: int


def measure(commands: list[Command], log: Path, timeout: float, sample: bool) -> Usage:
    # Orphans become our children, so a process is counted even if it detaches.
    pyprctl.set_child_subreaper(True)
    pss = rss = 0
    with log.open("wb") as output, ThreadPoolExecutor(len(commands)) as pool:
        cpu, start = children_cpu(), time.perf_counter()
        try:
            runs = [
                pool.submit(
                    subprocess.call,
                    command.argv,
                    cwd=command.cwd,
                    env=command.env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
                for command in commands
            ]
            while wait(runs, SAMPLE_SECONDS if sample else timeout).not_done:
                if time.perf_counter() - start >= timeout:
                    raise BenchmarkError(f"still running after {timeout} s")
                if sample:
                    pss, rss = map(max, (pss, rss), memory())
            wall = time.perf_counter() - start
        finally:
            end_descendants()
    if any(codes := [run.result() for run in runs]):
        raise BenchmarkError(f"exit status {codes}:\n{log.read_text(errors='replace')[-2000:]}")
    return Usage(wall, children_cpu() - cpu, pss, rss)


def children_cpu() -> float:
    """The kernel's own account, which unlike sampling misses no short-lived process."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def memory() -> tuple[int, int]:
    """Summed PSS and RSS. RSS counts a page again for each forked process that shares it."""
    pss = rss = 0
    for process in psutil.Process().children(recursive=True):
        try:
            info = process.memory_full_info()
        except psutil.NoSuchProcess:
            continue
        except psutil.AccessDenied:
            raise BenchmarkError(f"may not read the memory of process {process.pid}") from None
        pss, rss = pss + info.pss, rss + info.rss
    return pss, rss


def end_descendants() -> None:
    """Reap what is left, so that its CPU time is counted and it cannot slow the next run."""
    while left := psutil.Process().children(recursive=True):
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, timeout=1)
