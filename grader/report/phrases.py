"""Small things that every form of a report says alike. The templates have them as filters."""

from collections.abc import Iterable

from grader.files import one_line
from grader.records.result import CheckResult, Place, Problem

MOST_NAMED = 20


def points(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}".rstrip("0").rstrip(".")


def listed(names: Iterable[str]) -> str:
    every = [*map(one_line, names)]
    rest = len(every) - MOST_NAMED
    return "; ".join(every[:MOST_NAMED]) + (f"; and {rest} more" if rest > 0 else "")


def earned(check: CheckResult) -> str:
    return f"{'?' if check.unmarked else points(check.score)} / {points(check.max_score)}"


def place(at: Place | Problem | CheckResult) -> str:
    line = f", line {at.line}" if at.line else ""
    return f"Code cell {at.cell}{line}" if at.cell else "The notebook"


def followers(problem: Problem) -> str:
    count = len(problem.followed_by)
    statements = "statement" if count == 1 else "statements"
    return f"{count} later {statements} failed only because of this." if count else ""


def aside(problem: Problem) -> str:
    """A problem that is charged to no check."""
    return f"{problem.message.rstrip('.')}. {followers(problem)}".strip()


def fixed_elsewhere(check: CheckResult, shown: CheckResult | Problem | None = None) -> bool:
    """Whether the statement to change is another than the one where the trouble showed."""
    at, shown = check.fix_at, shown or check
    return at is not None and (at.cell, at.line) != (shown.cell, shown.line)
