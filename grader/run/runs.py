"""Runs submissions, as many at once as there are jobs, unless the cache has the run already."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.cache import Cache, digest, grader_fingerprint, package_folders
from grader.errors import GraderError
from grader.intake.submission import Submission
from grader.kernel.spec import Isolation, TextKind
from grader.records.trace import Trace
from grader.rubric.schema import Limits, Rubric
from grader.run.launcher import Launcher

LEAST_SECONDS = 3


@dataclass(frozen=True)
class Order:
    """One run of a submission."""

    text: str
    kind: TextKind
    time_share: float = 1  # of the rubric's time limits
    probe: dict[str, Any] = field(default_factory=dict)  # JSON, passed on to the probe unread
    cells: tuple[str, ...] | None = None  # in place of the notebook's own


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

    def start(self, submission: Submission, order: Order) -> Future[Trace]:
        return self._pool.submit(self._trace, submission, order)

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

    def _trace(self, submission: Submission, order: Order) -> Trace:
        key = digest(self.key, submission.sha256, order)
        if known := self.cache.trace(key):
            return known
        from grader.run.runner import run_notebook  # Jupyter loads while the server does

        fresh = run_notebook(submission, order, self)
        if self.launcher.closed:  # the kernel's death was ours, and must not count as a crash
            raise GraderError("Grading was stopped.")
        self.cache.keep_trace(key, fresh)
        return fresh
