"""Runs a submission on the text and on its twin, and has the judge compare them."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import count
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
        self._loaded: tuple[Assignment, Work] | None = None
        self._begun = count()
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
        # Alone on one core, the first notebook runs before torch takes its 150 MB here.
        if next(self._begun):
            self._reference()
        with ThreadPoolExecutor(1) as beside:
            side_by_side = self.conditions.side_by_side
            early = beside.submit(self._twin, submission, key, False) if side_by_side else None
            kind: TextKind = "stand_in" if self.corpus.stand_in else "course"
            trace = self._trace(submission, self.corpus.text, kind, digest(key, "main"))
            assignment, work = self._reference()
            main = self._view(trace, work.for_one_student(), submission)
            twins = [early.result() if early else self._twin(submission, key, False)]
        from grader.judge.walk import judge

        findings, undecided = judge(assignment, main, twins)
        if undecided:
            findings, _ = judge(assignment, main, [*twins, self._twin(submission, key, True)])
        return Judgement(findings=tuple(findings), incidents=trace.incidents)

    def _twin(self, submission: Submission, key: str, full: bool) -> "View":
        assignment, work = self._reference()
        # Seeded by the submission: it cannot be prepared for, and a regrade repeats.
        text = assignment.twin(work, random.Random(submission.sha256), full)
        time_share = 1 if full else SHORT_TWIN_SHARE
        trace = self._trace(submission, text, "twin", digest(key, full), time_share)
        return self._view(trace, type(work)(text), submission)

    def _reference(self) -> tuple["Assignment", "Work"]:
        with self._loading:
            if not self._loaded:
                from grader.checks import Work
                from grader.judge.loading import load_assignment

                self._loaded = load_assignment(self.rubric), Work(self.corpus.text)
        return self._loaded

    @cached_property
    def _sides(self) -> range:
        """The sizes of table worth recording: wide enough to give nothing away."""
        symbols = len(set(self.corpus.text))
        return range(max(2, symbols // 3), 2 * symbols + 9)

    def _trace(
        self, submission: Submission, text: str, kind: TextKind, key: str, time_share: float = 1
    ) -> Trace:
        if trace := self.cache.trace(key):
            return trace
        with self._loading:  # two threads that import at once can meet a half-loaded module
            from grader.run.runner import Setting, run_notebook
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
