"""Finds where a check loses its point, on this text and at this rubric's tolerances."""

import math
import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np

from grader.checks import Assignment, Check, Number, Work
from grader.rubric.schema import Rubric

TWINS = 3  # each submission has its own, so one that moves a value by chance proves little


def weaknesses(rubric: Rubric, assignment: Assignment, work: Work) -> list[str]:
    checks = [check for check in assignment.checks if check.id in rubric.checks]
    with np.errstate(all="ignore"):
        if broken := list(_without_a_value(checks, work, "this text")):
            return broken
        found = [
            *(fault for check in checks for fault in _of_mistakes(check, rubric, work)),
            *_of_numbers([check for check in checks if isinstance(check, Number)], rubric, work),
            *_of_twins(checks, rubric, assignment, work),
            *(assignment.cautions(work) if assignment.cautions else ()),
        ]
    return list(dict.fromkeys(found))


def _without_a_value(checks: list[Check], work: Work, where: str) -> Iterator[str]:
    for check in checks:
        try:
            check.expected(work)
        except Exception as error:
            yield f"{check.id}: on {where}, the reference raises {error!r}."


def _of_mistakes(check: Check, rubric: Rubric, work: Work) -> Iterator[str]:
    for mistake in check.mistakes:
        name = f"the mistake {mistake.diagnosis}" if mistake.diagnosis else "an unnamed mistake"
        try:
            if _is_same(check, rubric, work, work.given(mistake.swaps)) and mistake.diagnosis:
                yield f"{check.id}: {name} gives the right value."
        except Exception as error:
            yield f"{check.id}: {name} raises {error!r}."


def _of_numbers(numbers: list[Number], rubric: Rubric, work: Work) -> Iterator[str]:
    for check in numbers:
        if (right := check.expected(work)) == 0 or math.isnan(right):
            yield f"{check.id}: the right value is {right} on this text, which shows little."
    for one, other in combinations(numbers, 2):
        tolerance = max(
            rubric.checks[each.id].tolerance or rubric.tolerances.number for each in (one, other)
        )
        if one.confuses(one.expected(work), other.expected(work), rubric.tolerances, tolerance):
            yield f"{one.id}: its value cannot be told from that of {other.id}."


def _of_twins(
    checks: list[Check], rubric: Rubric, assignment: Assignment, work: Work
) -> Iterator[str]:
    if not assignment.twin:
        return
    following = [check for check in checks if _follows_the_text(check, rubric, work)]
    for seed in range(TWINS):
        try:
            twin = Work(assignment.twin(work, random.Random(seed), seed == 0))
        except Exception as error:
            yield f"Making the twin raises {error!r}."
            return
        if broken := list(_without_a_value(checks, twin, "the twin")):
            yield from broken
        elif set(twin.text) != set(work.text):
            yield "The twin does not have the same characters as the text."
        else:
            for check in following:
                if _is_same(check, rubric, work, twin):
                    yield f"{check.id}: the twin does not move its value, so a typed one may pass."


def _follows_the_text(check: Check, rubric: Rubric, work: Work) -> bool:
    """No twin can move a value that follows from the alphabet alone, such as its size."""
    alphabet = sorted(set(work.text))
    other = "".join(alphabet + random.Random(0).choices(alphabet, k=3 * len(alphabet)))
    with suppress(Exception):  # the reference may rely on the text's form
        return not _is_same(check, rubric, work, Work(other))
    return True


def _is_same(check: Check, rubric: Rubric, one: Work, other: Work) -> bool:
    tolerance = rubric.checks[check.id].tolerance
    return check.confuses(check.expected(one), check.expected(other), rubric.tolerances, tolerance)
