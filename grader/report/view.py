"""Arranges a result for reading, so that the templates need only place and repeat."""

import math
from dataclasses import dataclass

from grader.records.result import CheckResult, Comparison, Problem, Result

MARKS = {
    "pass": "\N{CHECK MARK}",
    "carried": "\N{RIGHTWARDS ARROW}",
    "fail": "\N{BALLOT X}",
    "missing": "\N{WHITE CIRCLE}",
    "manual": "\N{LOWER RIGHT PENCIL}",
}
SMALLEST_GAP = 1e-4


@dataclass(frozen=True)
class Gauge:
    """A student's number on a line whose middle is the checkpoint."""

    value: Comparison
    status: str
    gap: str
    position: float | None  # in percent of the line


@dataclass(frozen=True)
class Outline:
    first_problem: Problem | None  # at most one of these two is set
    first_check: CheckResult | None
    other_losses: list[CheckResult]
    not_attempted: list[CheckResult]  # extra credit
    other_problems: list[Problem]
    gauges: list[Gauge]


def outline(result: Result) -> Outline:
    lost = [check for check in result.checks if check.lost and check.feedback]
    optional = [check for check in lost if check.extra_credit and check.status == "missing"]
    lost = [check for check in lost if check not in optional]
    first = next(iter(lost), None)
    # An early cell that failed is more use to hear of than what is missing because of it.
    problem = next(iter(result.problems), None) if first and first.status == "missing" else None
    return Outline(
        first_problem=problem,
        first_check=None if problem else first,
        other_losses=lost if problem else lost[1:],
        not_attempted=optional,
        other_problems=[each for each in result.problems if each is not problem],
        gauges=[
            gauge
            for check in result.checks
            for value in check.values
            if (gauge := _gauge(value, check.status))
        ],
    )


def points(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}".rstrip("0").rstrip(".")


def _gauge(value: Comparison, status: str) -> Gauge | None:
    if value.yours is None or " " in value.checkpoint:
        return None
    if value.yours == value.checkpoint:
        return Gauge(value, status, "same", 50)
    try:
        gap = float(value.yours.replace(",", "")) / float(value.checkpoint.replace(",", "")) - 1
    except (ValueError, ZeroDivisionError):
        return Gauge(value, status, "differs", None)
    distance = min(1, math.log10(1 + abs(gap) / SMALLEST_GAP) / 4)
    return Gauge(
        value,
        status,
        f"{gap:+.2%}" if abs(gap) < 10 else "far off",
        round(50 + math.copysign(47 * distance, gap), 1),
    )
