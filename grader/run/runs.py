"""Runs submissions, as many at once as there are jobs, unless the cache has the run already."""

import hashlib
import logging
import shlex
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from grader.cache import Cache, digest, grader_fingerprint, package_folders
from grader.errors import UsageError
from grader.intake.submission import Submission
from grader.kernel.spec import Isolation, TextKind
from grader.records.trace import Trace
from grader.rubric.schema import Limits, Rubric
from grader.run.faults import MachineFault
from grader.run.launcher import Launcher

LEAST_SECONDS = 3

log = logging.getLogger("grader")
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@contextmanager
def stopped_by(event: threading.Event) -> Iterator[None]:
    """Once the event is set, the runs that this thread starts in here end, and are not cached."""
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


@dataclass(frozen=True)
class Order:
    """One run of a submission."""

    text: str
    kind: TextKind
    time_share: float = 1  # of the rubric's time limits
    probe: dict[str, Any] = field(default_factory=dict)  # JSON, passed on to the probe unread
    cells: tuple[str, ...] | None = None  # in place of the notebook's own
    forecasts: bool = False  # whether to stop a loop that looks far too long for the time limit


@dataclass(frozen=True)
class Runs:
    """Shared by all threads."""

    rubric: Rubric
    launcher: Launcher
    isolation: Isolation
    cache: Cache
    private: tuple[Path, ...]  # hidden from notebooks even if they lie among Python's files
    jobs: int
    deadline: float | None  # on the monotonic clock

    def __post_init__(self) -> None:
        # Else every notebook that imports one would lose points for the machine's lack.
        if missing := [each for each in self.rubric.packages if not _is_installed(each)]:
            command = shlex.join([sys.executable, "-m", "pip", "install", *missing])
            raise UsageError(f"The rubric lists packages that are not installed. Run: {command}")
        _ = self._pool, self._places  # before any thread could make a second

    def start(self, submission: Submission, order: Order) -> Future[Trace]:
        """A fault of the machine is tried again alone, and then raised as a `GraderError`."""
        return self._pool.submit(self._trace, submission, order, _stop.get())

    @cached_property
    def key(self) -> str:
        """Of all that a run depends on, besides its submission and its order."""
        code = grader_fingerprint("kernel", "run")
        return digest(code, self.rubric.text, self.rubric.limits, self.isolation)

    @cached_property
    def hidden(self) -> list[str]:
        own = [self.rubric.reference_file] if self.rubric.reference_file else []
        paths = (*package_folders(), *self.rubric.files, *own, *self.private)
        return [str(path.resolve()) for path in paths]

    def limits(self, order: Order) -> Limits:
        limits, share = self.rubric.limits, order.time_share
        seconds = {
            name: min(limit, max(LEAST_SECONDS, limit * share))
            for name, limit in (("cell_timeout", limits.cell_timeout), ("timeout", limits.timeout))
        }
        if self.deadline:
            seconds["timeout"] = min(seconds["timeout"], self.deadline - time.monotonic())
        if limits.training:
            seconds["training"] = limits.training * share
        return limits.model_copy(update=seconds)

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.jobs)

    @cached_property
    def _places(self) -> "_Places":
        return _Places(self.jobs)

    def _trace(self, submission: Submission, order: Order, stop: threading.Event | None) -> Trace:
        key = digest(self.key, submission.sha256, replace(order, text=_text_digest(order.text)))
        if known := self.cache.trace(key):
            return known
        from grader.run.runner import Run

        try:
            with self._places.take(1):
                fresh = Run(submission, order, self, stop).trace()
        except MachineFault as fault:
            log.warning("%s Trying again, alone.", fault)
            with self._places.take(self.jobs):
                fresh = Run(submission, order, self, stop).trace()
        self.cache.keep_trace(key, fresh)
        return fresh


class _Places:
    """A place for each job. A run that takes them all is alone, and no newcomer overtakes it."""

    def __init__(self, count: int) -> None:
        self._free, self._turn = threading.Semaphore(count), threading.Lock()

    @contextmanager
    def take(self, count: int) -> Iterator[None]:
        with self._turn:
            for _ in range(count):
                self._free.acquire()
        try:
            yield
        finally:
            self._free.release(count)


@lru_cache(maxsize=8)
def _text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _is_installed(requirement: str) -> bool:
    from importlib.metadata import distributions

    from packaging.requirements import Requirement

    wanted = Requirement(requirement)
    return bool(wanted.marker and not wanted.marker.evaluate()) or any(
        wanted.specifier.contains(each.version, prereleases=True)
        for each in distributions(name=wanted.name)
    )
