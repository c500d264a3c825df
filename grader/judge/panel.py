"""The assessors that all jobs share: worker processes, or one in this process without fork."""

import logging
import os
import sys
import threading
from functools import cached_property
from multiprocessing.connection import Connection, Pipe
from queue import LifoQueue
from typing import TYPE_CHECKING, Any

from grader.errors import GraderError
from grader.judge.findings import Finding
from grader.rubric import Rubric
from grader.run.isolation import can_fork
from grader.run.launcher import Launcher
from grader.run.trace import Trace

if TYPE_CHECKING:
    from grader.judge.assessor import Assessor

JOBS_PER_WORKER = 4  # judging takes less than a quarter of a notebook's time

log = logging.getLogger("grader")


class Panel:
    """Has the methods of `Assessor`, for any thread. Nothing is loaded before the first call."""

    def __init__(self, rubric: Rubric, text: str, launcher: Launcher, jobs: int) -> None:
        self.rubric, self.text, self.launcher = rubric, text, launcher
        self._here = threading.Lock()
        # None is a seat whose worker has yet to start. The last in is the warmest.
        self._idle: LifoQueue[Connection | None] = LifoQueue()
        for _ in range(0, jobs, JOBS_PER_WORKER):
            self._idle.put(None)

    def twin_text(self, seed: str, full: bool) -> str:
        return str(self._call("twin_text", seed, full))

    def assess(
        self, cells: tuple[str, ...], main: Trace, twins: list[tuple[str, Trace]]
    ) -> tuple[list[Finding], bool]:
        findings, undecided = self._call("assess", cells, main, twins)
        return findings, undecided

    def _call(self, method: str, *args: object) -> Any:
        if not can_fork():
            with self._here:
                return getattr(self._assessor, method)(*args)
        worker = self._idle.get()
        try:
            worker = worker or self._start_worker()
            worker.send((method, args))
            outcome, printed = worker.recv()
        except (EOFError, OSError):
            worker = None  # the next notebook gets a new one
            raise GraderError("The judge's process ended, perhaps for want of memory.") from None
        finally:
            self._idle.put(worker)
        if printed:
            log.warning("%s", printed)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    @cached_property
    def _assessor(self) -> "Assessor":
        from grader.judge.assessor import Assessor

        return Assessor(self.rubric, self.text)

    def _start_worker(self) -> Connection:
        own = self.rubric.own_reference
        self.launcher.preload_for(own.decode(errors="replace") if own else "torch")
        ours, theirs = Pipe()
        with theirs:
            self.launcher.start_worker("grader.judge.worker", theirs.fileno())
        ours.send((dict(os.environ), os.getcwd(), sys.path, (self.rubric, self.text)))
        return ours
