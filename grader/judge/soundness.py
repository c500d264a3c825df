"""Finds where a check loses its point, on this text and at this rubric's tolerances."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np

from grader.checks import Assignment, Number, Work
from grader.judge.search import NO_VALUE
from grader.rubric.schema import Rubric


def weaknesses(rubric: Rubric, assignment: Assignment, work: Work) -> Iterator[str]:
    checks = [check for check in assignment.checks if check.id in rubric.checks]
    for check in checks:
        right, tolerance = check.expected(work), rubric.checks[check.id].tolerance
        for mistake in check.mistakes:
            with suppress(*NO_VALUE), np.errstate(all="ignore"):
                wrong = check.expected(work.given(mistake.swaps))
                if mistake.diagnosis and check.confuses(right, wrong, rubric.tolerances, tolerance):
                    yield f"{check.id}: the mistake {mistake.diagnosis} gives the right value."
        if isinstance(check, Number) and (right == 0 or math.isnan(right)):
            yield f"{check.id}: the right value is {right} on this text, which shows little."
    for one, other in combinations([check for check in checks if isinstance(check, Number)], 2):
        tolerance = max(
            rubric.checks[each.id].tolerance or rubric.tolerances.number for each in (one, other)
        )
        if one.confuses(one.expected(work), other.expected(work), rubric.tolerances, tolerance):
            yield f"{one.id}: its value cannot be told from that of {other.id}."
    if assignment.cautions:
        yield from assignment.cautions(work)
