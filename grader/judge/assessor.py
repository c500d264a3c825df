"""All that grading asks of the reference. Plain values go in and out, so it can live elsewhere."""

import gc
import random

from grader.checks import View, Work
from grader.judge.loading import load_assignment
from grader.judge.walk import judge
from grader.records.evidence import read_evidence
from grader.records.findings import Finding
from grader.records.trace import Trace
from grader.rubric.schema import Rubric


class Assessor:
    def __init__(self, rubric: Rubric, text: str) -> None:
        self.rubric = rubric
        self.assignment = load_assignment(rubric)
        self.work = Work(text)

    def twin_text(self, seed: str, full: bool) -> str:
        return self.assignment.twin(self.work, random.Random(seed), full)

    def assess(
        self, cells: tuple[str, ...], main: Trace, twins: list[tuple[str, Trace]]
    ) -> tuple[list[Finding], bool]:
        """The findings, and whether a twin at full length might settle some of them."""

        def view(work: Work, trace: Trace) -> View:
            evidence = read_evidence(trace, work.text)
            return View(evidence, work, cells, self.rubric.tolerances, self.rubric.own_tolerances)

        try:
            return judge(
                self.assignment,
                view(self.work.for_one_student(), main),
                [view(Work(text), trace) for text, trace in twins],
            )
        finally:
            gc.collect()  # judging leaves large arrays in cycles
