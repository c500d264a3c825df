"""The one way from a hand-in to its result. `Pipeline.grade` shows every stage in order."""

import logging
from collections.abc import Iterable
from concurrent.futures import wait
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.cache import Cache, digest, grader_fingerprint
from grader.corpus import Corpus, find_corpus
from grader.errors import GraderError, RubricError
from grader.intake.entries import Unreadable
from grader.intake.hand_in import HandIn
from grader.intake.submission import Submission, open_submission
from grader.kernel.spec import Isolation, TextKind
from grader.records.account import Account
from grader.records.findings import Judgement, Request
from grader.records.result import Result
from grader.records.trace import Trace
from grader.report.scoring import blank_result, refused, scored
from grader.rubric.schema import Rubric
from grader.run.faults import Stopped
from grader.run.judges import JudgePool
from grader.run.launcher import Launcher
from grader.run.runs import Order, Runs

REPAIR_CELL = "__probe__.repairs.run(get_ipython())"
SHORT_TWIN_SHARE = 0.2  # of the time limits; the text is far shorter than that

log = logging.getLogger("grader")


class Pipeline:
    """Shared by all threads. A regrade from the cache starts no kernel and no judge."""

    def __init__(
        self,
        rubric: Rubric,
        corpus: Corpus,
        launcher: Launcher,
        isolation: Isolation,
        *,
        cache: Path | None = None,
        private: Iterable[Path] = (),
        jobs: int = 1,
        many: bool = False,
        deadline: float | None = None,
    ) -> None:
        self.rubric, self.corpus, self.launcher, self.many = rubric, corpus, launcher, many
        if many:
            launcher.keep_freed_memory()
        self.cache = Cache(cache)
        self.runs = Runs(rubric, launcher, isolation, self.cache, tuple(private), jobs, deadline)
        self.judges = JudgePool(rubric, corpus.text, launcher, jobs)
        self._key = digest(
            self.runs.key,
            grader_fingerprint(),
            rubric.own_reference or rubric.reference,
            corpus.sha256,
            (rubric.tolerances, rubric.own_tolerances),
            (
                [(id_, each.extra_credit) for id_, each in rubric.computed_checks.items()],
                sorted(rubric.diagnoses),
            ),
        )

    def grade(self, hand_in: HandIn) -> Result:
        """Always a result, unless the rubric is at fault. Without a grade, its score is null."""
        blank = blank_result(hand_in, self.rubric, self.corpus)
        try:
            submission = open_submission(hand_in, self.rubric.text, self.rubric.limits)
            key = digest(self._key, submission.sha256)
            if not (judgement := self.cache.judgement(key)):
                judgement = self._run_and_judge(submission, "assess")
                self.cache.keep_judgement(key, judgement, self.judges.files_read)
            return scored(blank, submission, judgement, self.rubric)
        except Unreadable as refusal:
            return refused(blank, "unreadable", refusal.message, refusal.facts, self.rubric)
        except Exception as fault:
            if isinstance(fault, RubricError | Stopped) or self.launcher.closed:
                raise
            unforeseen = not isinstance(fault, GraderError)
            log.error("The grader failed on %a", hand_in.id, exc_info=unforeseen)
            facts = {"detail": f"{type(fault).__name__}: {fault}"[-600:]}
            return refused(blank, "grader", "grader_fault", facts, self.rubric)

    def explain(self, hand_in: HandIn) -> tuple[Result, Account | None]:
        """The result, with the judge's reasons if the file can be read."""
        try:
            submission = open_submission(hand_in, self.rubric.text, self.rubric.limits)
        except Unreadable:
            return self.grade(hand_in), None
        account = self._run_and_judge(submission, "explain")
        blank = blank_result(hand_in, self.rubric, self.corpus)
        return scored(blank, submission, account.judgement, self.rubric), account

    def _run_and_judge(self, submission: Submission, method: str) -> Any:
        # The judge is forked after torch, to share it, and starts up while the server loads the
        # rest. A lone notebook without torch does not wait for it: the judge then loads its own.
        if self.many or "torch" in submission.source:
            self.launcher.preload_for("import torch")
        self.judges.warm_up()
        self.launcher.preload_for(submission.source)
        kind: TextKind = "stand_in" if self.corpus.stand_in else "course"
        # A platform's deadline may leave no time to make up for a forecast.
        main = Order(self.corpus.text, kind, probe=self._probe, forecasts=not self.runs.deadline)
        orders, running = [main], [self.runs.start(submission, main)]
        cells, seed = submission.notebook.cells, submission.sha256
        try:
            if twin := self.judges.call("first_twin", seed):
                orders.append(replace(self._order(twin), forecasts=main.forecasts))
                running.append(self.runs.start(submission, orders[-1]))
        finally:
            wait(running)  # so that no run outlives its submission
        traces = [each.result() for each in running]
        answer = self.judges.call(method, cells, seed, traces)
        if any(each.rests_on_forecast for each in traces) and not self._earns_all(answer):
            traces = [
                self._run(submission, replace(order, forecasts=False))
                if trace.rests_on_forecast
                else trace
                for order, trace in zip(orders, traces, strict=True)
            ]
            answer = self.judges.call(method, cells, seed, traces)
        while isinstance(answer, Request):
            traces.append(self._run(submission, self._order(answer)))
            answer = self.judges.call(method, cells, seed, traces)
        return answer

    def _run(self, submission: Submission, order: Order) -> Trace:
        return self.runs.start(submission, order).result()

    def _order(self, request: Request) -> Order:
        share = 1 if request.purpose == "full_twin" else SHORT_TWIN_SHARE
        cells = (REPAIR_CELL,) if request.purpose == "repair" else None
        return Order(request.text, "twin", share, {**self._probe, **request.probe}, cells)

    def _earns_all(self, answer: Request | Judgement | Account) -> bool:
        judgement = answer.judgement if isinstance(answer, Account) else answer
        return isinstance(judgement, Judgement) and all(
            each.status == "pass" and not (each.undecided or each.doubt)
            for each in judgement.findings
            if each.check in self.rubric.computed_checks
        )

    @cached_property
    def _probe(self) -> dict[str, Any]:
        symbols, rubric = len(set(self.corpus.text)), self.rubric
        # The sizes of table worth recording: wide enough to give nothing away.
        options = {"sides": [max(2, symbols // 3), 2 * symbols + 9]}
        # Asking makes the first run wait for the judge, which a count model need not do.
        asks = rubric.reference_file or rubric.limits.training
        return options | (self.judges.call("probe_options") if asks else {})


def corpus_for(rubric: Rubric, given: Path | None, inputs: Iterable[Path]) -> Corpus:
    def build_stand_in() -> str:
        from grader.judge.loading import load_assignment

        if not (build := load_assignment(rubric).stand_in):
            raise rubric.error(("text", "stand_in_sha256"), "The reference has no stand-in text.")
        return build()

    folders = dict.fromkeys(path if path.is_dir() else path.parent for path in inputs)
    return find_corpus(rubric.text, given, folders, build_stand_in)
