"""What the judge concludes. It holds no points and no wording, which the rubric adds later."""

from typing import Literal

from pydantic import Field

from grader.records.base import Record
from grader.records.trace import Incident

Status = Literal["pass", "carried", "fail", "missing"]
HARD_CODED = "hard_coded"


class Figure(Record):
    labels: tuple[str, ...]
    rows: int
    shades: str  # PNG, in base64
    differences: str | None


class Finding(Record):
    check: str
    part: str = ""
    status: Status
    diagnosis: str | None = None
    cell: int | None = None
    line: int | None = None
    name: str = ""
    follows: tuple[str, ...] = ()  # the checks whose mistakes it is carried from
    undecided: bool = False  # the twin could not show that it was computed
    facts: dict[str, str] = Field(default_factory=dict)
    figure: Figure | None = None

    @property
    def earned(self) -> bool:
        return self.status in ("pass", "carried")


class Judgement(Record):
    findings: tuple[Finding, ...]
    incidents: tuple[Incident, ...]


def source_line(cells: tuple[str, ...], cell: int, line: int) -> str:
    """The line at a place that a kernel reported, or nothing if there is no such place."""
    lines = cells[cell - 1].split("\n") if 0 < cell <= len(cells) else []
    return lines[line - 1] if 0 < line <= len(lines) else ""
