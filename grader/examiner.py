"""Runs a submission on the text and on its twin, and has the judge compare them."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.cache import Cache, digest, grader_fingerprint, package_folders
from grader.corpus import Corpus
from grader.errors import GraderError
from grader.intake.submission import Submission
from grader.judge.findings import Judgement
from grader.judge.panel import Panel
from grader.kernel.spec import Isolation, TextKind
from grader.rubric import Rubric
from grader.run.launcher import Launcher
from grader.run.setting import Setting
from grader.run.trace import Trace

SHORT_TWIN_SHARE = 0.2  # of the time limits; the text is far shorter than that
LEAST_SECONDS = 3


@dataclass(frozen=True)
class Conditions:
    isolation: Isolation
    private: tuple[Path, ...] = ()  # hidden from notebooks even if they lie among Python's files
    jobs: int = 1  # kernels at once
    many: bool = False  # whether there is more than one submission
    deadline: float | None = None  # on the monotonic clock


class Examiner:
    """Shared by all threads. A regrade from the cache never starts a kernel or imports torch."""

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
        self._panel = Panel(rubric, corpus.text, launcher, conditions.jobs)
        self._runs = ThreadPoolExecutor(conditions.jobs)
        self._run_key = digest(
            grader_fingerprint(),
            rubric.own_reference or rubric.reference,
            corpus.sha256,
            rubric.text,
            rubric.limits,
            conditions.isolation,
        )
        self._judge_key = digest(
            rubric.tolerances,
            rubric.own_tolerances,
            sorted(rubric.checks),
            sorted(rubric.diagnoses),
        )

    def examine(self, submission: Submission) -> Judgement:
        key = digest(self._run_key, submission.sha256)
        judgement = self.cache.judgement(digest(key, self._judge_key))
        if not judgement:
            judgement = self._judge(submission, key)
            self.cache.keep_judgement(digest(key, self._judge_key), judgement)
        return judgement

    def _judge(self, submission: Submission, key: str) -> Judgement:
        # The judge is forked after these, to share the server's torch. A lone notebook without
        # torch does not wait for it: the judge then loads its own meanwhile.
        if self.conditions.many:
            self.launcher.preload_for("import torch")
        self.launcher.preload_for(submission.source)
        self._panel.warm_up()
        kind: TextKind = "stand_in" if self.corpus.stand_in else "course"
        running = self._start(submission, self.corpus.text, kind, digest(key, "main"))
        try:
            twins = [self._twin(submission, key, full=False)]
        except Exception:
            wait([running])  # so that no run outlives its submission
            raise
        main, cells = running.result(), submission.notebook.cells
        findings, undecided = self._panel.assess(cells, main, twins)
        if undecided:
            twins.append(self._twin(submission, key, full=True))
            findings, _ = self._panel.assess(cells, main, twins)
        return Judgement(findings=tuple(findings), incidents=main.incidents)

    def _twin(self, submission: Submission, key: str, full: bool) -> tuple[str, Trace]:
        # Seeded by the submission: it cannot be prepared for, and a regrade repeats.
        text = self._panel.twin_text(submission.sha256, full)
        time_share = 1 if full else SHORT_TWIN_SHARE
        return text, self._start(submission, text, "twin", digest(key, full), time_share).result()

    def _start(
        self, submission: Submission, text: str, kind: TextKind, key: str, time_share: float = 1
    ) -> Future[Trace]:
        def trace() -> Trace:
            if known := self.cache.trace(key):
                return known
            from grader.run.runner import run_notebook  # Jupyter loads while the server does

            setting = self._setting(kind, time_share)
            fresh = run_notebook(submission, text, kind, setting, self.launcher)
            if self.launcher.closed:  # the kernel's death was ours, and must not count as a crash
                raise GraderError("Grading was stopped.")
            self.cache.keep_trace(key, fresh)
            return fresh

        return self._runs.submit(trace)

    def _setting(self, kind: TextKind, time_share: float) -> Setting:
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
        hidden = (*package_folders(), *self.rubric.files, *own, *self.conditions.private)
        return Setting(
            self.rubric.text,
            limits.model_copy(update=seconds),
            self.conditions.isolation,
            tuple(map(str, hidden)),
            self._sides,
            bool(deadline),
        )

    @cached_property
    def _sides(self) -> range:
        """The sizes of table worth recording: wide enough to give nothing away."""
        symbols = len(set(self.corpus.text))
        return range(max(2, symbols // 3), 2 * symbols + 9)
