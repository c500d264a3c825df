"""Runs a submission on the text and on its twin, and has the judge compare them."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cache import Cache, digest, grader_fingerprint, package_folders
from grader.corpus import Corpus
from grader.errors import GraderError
from grader.intake.submission import Submission
from grader.judge.findings import Judgement
from grader.kernel.spec import Isolation, TextKind
from grader.rubric import Rubric
from grader.run.launcher import Launcher
from grader.run.trace import Trace

if TYPE_CHECKING:
    from grader.checks import Assignment, View, Work

SHORT_TWIN_SHARE = 0.2  # of the time limits; the text is far shorter than that
LEAST_SECONDS = 3


@dataclass(frozen=True)
class Conditions:
    isolation: Isolation
    private: tuple[Path, ...] = ()  # hidden from notebooks even if they lie among Python's files
    side_by_side: bool = False  # run the twin beside the main run, where a core is spare
    deadline: float | None = None  # on the monotonic clock


class Examiner:
    """Shared by all jobs. A regrade from the cache never starts a kernel or imports torch."""

    def __init__(
        self,
        rubric: Rubric,
        corpus: Corpus,
        conditions: Conditions,
        cache: Cache,
        launcher: Launcher,
    ) -> None:
        self.rubric, self.corpus, self.conditions = rubric, corpus, conditions
        self.cache, self.launcher = cache, launcher
        self._loading = threading.Lock()
        own = rubric.reference_file
        reference = own.read_bytes() if own and own.is_file() else rubric.reference
        self._run_key = digest(
            grader_fingerprint(),
            reference,
            corpus.sha256,
            rubric.text,
            rubric.limits,
            conditions.isolation,
        )
        self._tolerances = {
            id_: check.tolerance for id_, check in rubric.checks.items() if check.tolerance
        }
        self._judge_key = digest(
            rubric.tolerances, self._tolerances, sorted(rubric.checks), sorted(rubric.diagnoses)
        )

    def examine(self, submission: Submission) -> Judgement:
        key = digest(self._run_key, submission.sha256)
        judgement = self.cache.judgement(digest(key, self._judge_key))
        if not judgement:
            judgement = self._judge(submission, key)
            self.cache.keep_judgement(digest(key, self._judge_key), judgement)
        return judgement

    def _judge(self, submission: Submission, key: str) -> Judgement:
        if not self.cache.has_trace(digest(key, "main")):
            self.launcher.preload_for(submission.source)
        with self._loading:
            assignment, work = self._reference
        from grader.checks import Work
        from grader.judge.walk import judge

        def twin(full: bool) -> "View":
            # Seeded by the submission: it cannot be prepared for, and a regrade repeats.
            text = assignment.twin(work, random.Random(submission.sha256), full)
            trace = self._trace(
                submission, text, "twin", digest(key, full), 1 if full else SHORT_TWIN_SHARE
            )
            return self._view(trace, Work(text), submission)

        with ThreadPoolExecutor(1) as beside:
            early = beside.submit(twin, False) if self.conditions.side_by_side else None
            trace = self._trace(
                submission,
                work.text,
                "stand_in" if self.corpus.stand_in else "course",
                digest(key, "main"),
            )
            main = self._view(trace, work.for_one_student(), submission)
            twins = [early.result() if early else twin(False)]
        findings, undecided = judge(assignment, main, twins)
        if undecided:
            findings, _ = judge(assignment, main, [*twins, twin(True)])
        return Judgement(findings=tuple(findings), incidents=trace.incidents)

    @cached_property
    def _reference(self) -> tuple["Assignment", "Work"]:
        import grader.run.runner  # noqa: F401  (loaded now, while the kernel server is loading too)
        from grader.checks import Work
        from grader.judge.loading import load_assignment

        return load_assignment(self.rubric), Work(self.corpus.text)

    @cached_property
    def _sides(self) -> range:
        """The sizes of table worth recording: wide enough to give nothing away."""
        symbols = len(set(self.corpus.text))
        return range(max(2, symbols // 3), 2 * symbols + 9)

    def _trace(
        self, submission: Submission, text: str, kind: TextKind, key: str, time_share: float = 1
    ) -> Trace:
        from grader.run.runner import Setting, run_notebook

        if trace := self.cache.trace(key):
            return trace
        limits, deadline = self.rubric.limits, self.conditions.deadline
        seconds = {
            name: min(limit, max(LEAST_SECONDS, limit * time_share))
            for name, limit in (("cell_timeout", limits.cell_timeout), ("timeout", limits.timeout))
        }
        if deadline:
            seconds["timeout"] = min(seconds["timeout"], deadline - time.monotonic())
        if limits.training and kind == "twin":
            seconds["training"] = limits.training * time_share
        own = [self.rubric.reference_file] if self.rubric.reference_file else []
        hidden = tuple(
            map(str, (*package_folders(), *self.rubric.files, *own, *self.conditions.private))
        )
        setting = Setting(
            self.rubric.text,
            limits.model_copy(update=seconds),
            self.conditions.isolation,
            hidden,
            self._sides,
            self._reference[0].vectors,
            bool(deadline),
        )
        self.launcher.preload_for(submission.source)
        trace = run_notebook(submission, text, kind, setting, self.launcher)
        if self.launcher.closed:  # the kernel's death was ours, and must not be kept as a crash
            raise GraderError("Grading was stopped.")
        self.cache.keep_trace(key, trace)
        return trace

    def _view(self, trace: Trace, work: "Work", submission: Submission) -> "View":
        from grader.checks import View
        from grader.run.evidence import read_evidence

        return View(
            read_evidence(trace, work.text),
            work,
            submission.notebook.cells,
            self.rubric.tolerances,
            self._tolerances,
        )
