"""The assessors that all jobs share, each in a process with a time and a memory limit."""

import logging
import os
import pickle
import sys
import threading
from contextlib import suppress
from queue import LifoQueue
from typing import Any

from grader.cache import file_state
from grader.errors import GraderError
from grader.rubric.schema import Rubric
from grader.run.launcher import Launcher

JOBS_PER_WORKER = 4  # judging takes less than a quarter of a notebook's time
SECONDS = 300  # for one call, by the clock
LEAST_MEMORY = 2_000_000_000  # or a notebook's limit, if that is higher
CALLS_PER_WORKER = 2000  # then a new one takes over, free of whatever a reference has hoarded

log = logging.getLogger("grader")


class JudgePool:
    """Calls the methods of `Assessor`, from any thread. Call `warm_up` first."""

    def __init__(self, rubric: Rubric, text: str, launcher: Launcher, jobs: int) -> None:
        self.files_read: dict[str, str] = {}  # by the reference, each with its state at the time
        self._launcher = launcher
        self._brief = (rubric, text), SECONDS, max(LEAST_MEMORY, rubric.limits.memory)
        self._lock = threading.Lock()
        self._unstarted = len(range(0, jobs, JOBS_PER_WORKER))
        self._idle: LifoQueue[_Worker] = LifoQueue()  # the last in is the warmest

    def warm_up(self) -> None:
        """Start a worker, unless there are enough. Returns at once."""
        with self._lock:
            if self._unstarted:
                self._idle.put(_Worker(self._launcher, self._brief))
                self._unstarted -= 1

    def call(self, method: str, *args: object) -> Any:
        worker = self._idle.get()
        try:
            reply = worker.ask(method, args) or worker.ask(method, args)  # again, in a new process
        finally:
            self._idle.put(worker)
        if not reply:
            raise GraderError(
                f"The judge's process ended twice: it was killed, or it ran for over {SECONDS} s."
            )
        outcome, printed, read = reply
        with self._lock:
            self.files_read = {path: file_state(path) for path in read} | self.files_read
        if printed:
            log.warning("%s", printed)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


class _Worker:
    """The grader's end of `judge_worker`. It replaces a process that has ended."""

    def __init__(self, launcher: Launcher, brief: tuple[object, ...]) -> None:
        self._launcher, self._brief = launcher, brief
        self._calls = 0
        self._pipes = launcher.start_worker("grader.run.judge_worker")

    def ask(self, method: str, args: tuple[object, ...]) -> Any:
        """The reply, or None if the process ended without one."""
        if self._pipes[0].closed:
            self._calls, self._pipes = 0, self._launcher.start_worker("grader.run.judge_worker")
        replies, requests = self._pipes
        reply = None
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            if not self._calls:
                pickle.dump((dict(os.environ), os.getcwd(), sys.path, *self._brief), requests)
            self._calls += 1
            pickle.dump((method, args), requests)
            requests.flush()
            reply = pickle.load(replies)
        if not reply or self._calls >= CALLS_PER_WORKER:
            for pipe in self._pipes:
                with suppress(OSError):
                    pipe.close()
        return reply
