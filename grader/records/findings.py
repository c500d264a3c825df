"""What the judge concludes. It holds no points and no wording, which the rubric adds later."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from grader.records.base import Record
from grader.records.figure import Figure
from grader.records.trace import Incident

Status = Literal["pass", "carried", "fail", "missing"]
HARD_CODED = "hard_coded"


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
    gap: float | None = None  # of a number: yours / checkpoint - 1
    doubt: str | None = None  # why a person should look: a message's key, less `doubt_`
    fix_at: tuple[int, int] | None = None  # the cell and line of the statement to change
    failed_at: tuple[int, int] | None = None  # the top-level statement whose failure cost it
    facts: dict[str, str] = Field(default_factory=dict)
    figure: Figure | None = None

    @property
    def earned(self) -> bool:
        return self.status in ("pass", "carried")


class Failure(Record):
    """A top-level statement that did not finish, and what lineage says about it."""

    incident: Incident
    root: tuple[int, int] | None = None  # the earlier failure that it only follows from
    after_mistake: bool = False  # it would not fail, were an earlier value right
    hint: str | None = None  # a message's key, less `hint_`
    facts: dict[str, str] = Field(default_factory=dict)


class Judgement(Record):
    findings: tuple[Finding, ...]
    failures: tuple[Failure, ...]
    outputs: dict[int, str] = Field(default_factory=dict)  # what each cell printed, cut short
    is_complete: bool = True  # no evidence was lost


@dataclass(frozen=True)
class Request:
    """A further run that the judge needs."""

    purpose: Literal["twin", "full_twin", "repair"]
    text: str
    probe: dict[str, Any]


def source_line(cells: tuple[str, ...], cell: int, line: int) -> str:
    """The line at a place that a kernel reported, or nothing if there is no such place."""
    lines = cells[cell - 1].split("\n") if 0 < cell <= len(cells) else []
    return lines[line - 1] if 0 < line <= len(lines) else ""
