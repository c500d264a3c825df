"""All that grading asks of the reference. Plain values go in and out, so it can live elsewhere."""

import gc
from collections.abc import Generator
from typing import Any

import numpy as np

from grader.checks import Work
from grader.judge.account import account_of
from grader.judge.case import Case, Decision
from grader.judge.loading import load_assignment
from grader.records.account import Account
from grader.records.findings import Judgement, Request
from grader.records.trace import Trace
from grader.rubric.schema import Rubric

OPEN_CASES = 4
_Open = tuple[Generator[Request, Trace, Decision], int]


class Assessor:
    def __init__(self, rubric: Rubric, text: str) -> None:
        self.rubric = rubric
        self.assignment = load_assignment(rubric)
        self.work = Work(text)
        # Only to save doing a case's earlier rounds again.
        self._open: dict[tuple[str, bool], _Open] = {}

    def probe_options(self) -> dict[str, Any]:
        return self.assignment.probe(self.work)

    def first_twin(self, seed: str) -> Request | None:
        return Case(self.assignment, self.rubric, self.work, (), seed).twin()

    def assess(self, cells: tuple[str, ...], seed: str, traces: list[Trace]) -> Judgement | Request:
        """`traces` are the run on the text, then the run for each request so far."""
        answer = self._answer(cells, seed, traces)
        return answer if isinstance(answer, Request) else answer.judgement

    def explain(self, cells: tuple[str, ...], seed: str, traces: list[Trace]) -> Account | Request:
        """As `assess`, with the reasons."""
        answer = self._answer(cells, seed, traces)
        with np.errstate(all="ignore"):
            return answer if isinstance(answer, Request) else account_of(answer)

    def _answer(self, cells: tuple[str, ...], seed: str, traces: list[Trace]) -> Decision | Request:
        # A run that rested on a forecast may since have been replaced, unknown to this judge.
        key = seed, any(each.rests_on_forecast for each in traces)
        deciding, given = self._open.pop(key, (None, 0))
        try:
            with np.errstate(all="ignore"):
                if not deciding or given >= len(traces):
                    deciding, given = (
                        Case(self.assignment, self.rubric, self.work, cells, seed).decide(
                            traces[0]
                        ),
                        1,
                    )
                    request = next(deciding)
                for trace in traces[given:]:
                    request = deciding.send(trace)
        except StopIteration as finished:
            gc.collect()  # judging leaves large arrays in cycles
            return finished.value  # type: ignore[no-any-return]
        self._open = dict([*self._open.items(), (key, (deciding, len(traces)))][-OPEN_CASES:])
        return request
