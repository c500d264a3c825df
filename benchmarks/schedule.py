"""Runs the tools in turn on a row, and accepts a run only if the work was done."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.measure import Usage, measure
from benchmarks.rows import Row
from benchmarks.tool import Tool

SAMPLED = 6  # of a class, whose memory depends on its jobs and not on its size


@dataclass(frozen=True)
class Figures:
    timed: list[Usage]
    sampled: Usage
    raised: set[str]  # the students whose cells raised an error


def compare(
    tools: list[Tool], row: Row, scratch: Path, repeats: int, timeout: float
) -> dict[str, Figures]:
    figures = {}
    # Reading PSS walks page tables and takes much of a core, so it has an untimed run of its own.
    for tool in tools:
        usage, raised = trial(tool, row.first(SAMPLED), scratch, timeout, "memory", sample=True)
        figures[tool.name] = Figures([], usage, raised)
    for repeat in range(repeats):
        first = repeat % len(tools)  # so that no tool always goes first
        for tool in tools[first:] + tools[:first]:
            usage, raised = trial(tool, row, scratch, timeout, f"{repeat + 1} of {repeats}")
            figures[tool.name].timed.append(usage)
            figures[tool.name].raised.update(raised)
    return figures


def trial(
    tool: Tool, row: Row, scratch: Path, timeout: float, label: str, sample: bool = False
) -> tuple[Usage, set[str]]:
    with tempfile.TemporaryDirectory(dir=scratch) as temporary:
        folder = Path(temporary)
        try:
            usage = measure(tool.prepare(row, folder), folder / "log", timeout, sample)
            raised = verify(tool, row, folder)
        except BenchmarkError as error:
            raise BenchmarkError(f"{row.title}: {tool.name}: {error}") from None
    print(f"  {tool.name}, {label}: {usage.wall:.2f} s", file=sys.stderr)
    return usage, raised


def verify(tool: Tool, row: Row, folder: Path) -> set[str]:
    outcomes = {}
    for student in row.notebooks:
        try:
            outcomes[student] = outcome = tool.outcome(student, folder)
        except (BenchmarkError, OSError) as error:
            raise BenchmarkError(f"{student} was not graded: {error}") from None
        if outcome.errors and not row.may_raise:
            raise BenchmarkError(f"{student} raised {outcome.errors[0]}")
    if not row.may_raise and not all(outcome.score for outcome in outcomes.values()):
        raise BenchmarkError("a working notebook earned no points")
    # A missing text or package fails every notebook, and quickly.
    if all(outcome.errors for outcome in outcomes.values()) and len(outcomes) > 1:
        raise BenchmarkError("every notebook raised an error")
    return {student for student, outcome in outcomes.items() if outcome.errors}
