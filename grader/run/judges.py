"""The assessors that all jobs share: worker processes, or one in this process without fork."""

import logging
import os
import sys
import threading
from functools import cached_property
from multiprocessing.connection import Pipe
from queue import LifoQueue
from typing import TYPE_CHECKING, Any

from grader.errors import GraderError
from grader.records.findings import Finding
from grader.records.trace import Trace
from grader.rubric.schema import Rubric
from grader.run.isolation import can_fork
from grader.run.launcher import Launcher

if TYPE_CHECKING:
    from grader.judge.assessor import Assessor

JOBS_PER_WORKER = 4  # judging takes less than a quarter of a notebook's time

log = logging.getLogger("grader")


class JudgePool:
    """Has the methods of `Assessor`, for any thread. Call `warm_up` first."""

    def __init__(self, rubric: Rubric, text: str, launcher: Launcher, jobs: int) -> None:
        self.rubric, self.text, self.launcher = rubric, text, launcher
        self._lock = threading.Lock()
        self._unstarted = len(range(0, jobs, JOBS_PER_WORKER))
        self._idle: LifoQueue[_Worker] = LifoQueue()  # the last in is the warmest

    def warm_up(self) -> None:
        """Start a worker, unless there are enough. Returns at once."""
        with self._lock:
            if can_fork() and self._unstarted:
                self._idle.put(_Worker(self.launcher))
                self._unstarted -= 1

    def twin_text(self, seed: str, full: bool) -> str:
        return str(self._call("twin_text", seed, full))

    def assess(
        self, cells: tuple[str, ...], main: Trace, twins: list[tuple[str, Trace]]
    ) -> tuple[list[Finding], bool]:
        findings, undecided = self._call("assess", cells, main, twins)
        return findings, undecided

    def _call(self, method: str, *args: object) -> Any:
        if not can_fork():
            with self._lock:
                return getattr(self._assessor, method)(*args)
        worker = self._idle.get()
        try:
            outcome, printed = worker.ask(self.rubric, self.text, method, args)
        except (EOFError, OSError):
            worker = _Worker(self.launcher)  # for the next notebook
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


class _Worker:
    """The grader's end of `worker.serve`."""

    def __init__(self, launcher: Launcher) -> None:
        self._connection, theirs = Pipe()
        self._briefed = False
        with theirs:
            launcher.start_worker("grader.judge.worker", theirs.fileno())

    def ask(self, rubric: Rubric, text: str, method: str, args: tuple[object, ...]) -> Any:
        if not self._briefed:
            self._briefed = True
            self._connection.send((dict(os.environ), os.getcwd(), sys.path, (rubric, text)))
        self._connection.send((method, args))
        return self._connection.recv()
