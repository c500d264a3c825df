"""The result of one submission, as `result.json` holds it and every report shows it."""

from typing import Literal

from pydantic import Field

from grader.records.base import Record
from grader.records.findings import Figure, Status

ProblemKind = Literal["error", "timeout", "memory", "crash", "unreadable", "grader"]


class Student(Record):
    name: str
    ids: tuple[str, ...] = ()  # as the platform knows them: user id, username, email


class Feedback(Record):
    title: str
    where: str
    observed: str
    cause: str
    next_step: str


class Comparison(Record):
    """A number of the student's beside the published one."""

    label: str
    yours: str | None
    checkpoint: str


class Adjustment(Record):
    """A change to a score by the instructor or by the late policy."""

    before: float | None
    after: float
    comment: str


class Place(Record):
    """A line of a code cell. Both count from 1."""

    cell: int
    line: int


class Doubt(Record):
    """A reason why a person should look at a grade."""

    kind: str
    check: str | None = None
    message: str


class CheckResult(Record):
    id: str
    task: str
    title: str
    status: Status
    score: float
    max_score: float
    extra_credit: bool
    diagnosis: str | None
    cell: int | None
    line: int | None
    variable: str | None
    code: str | None  # the student's own line
    follows: tuple[str, ...]
    undecided: bool
    note: str | None
    feedback: Feedback | None
    values: tuple[Comparison, ...]
    fix_at: Place | None = None  # the statement to change; `cell` is where the value was seen
    override: Adjustment | None = None
    figure: Figure | None = Field(default=None, exclude=True)

    @property
    def lost(self) -> float:
        return max(0, self.max_score - self.score)


class Problem(Record):
    kind: ProblemKind
    cell: int | None = None
    line: int | None = None
    message: str
    title: str = ""
    next_step: str = ""
    traceback: tuple[str, ...] = ()
    costs: tuple[str, ...] = ()  # the checks that were lost because of it
    followed_by: tuple[Place, ...] = ()  # where other statements failed only because this one did


class Result(Record):
    format: Literal[1] = 1
    submission: str
    score: float | None
    max_score: float
    checks: tuple[CheckResult, ...] = ()
    problems: tuple[Problem, ...] = ()
    title: str
    file: str
    other_notebooks: tuple[str, ...] = ()
    students: tuple[Student, ...] = ()
    late: bool = False
    notes: tuple[str, ...] = ()
    adjustments: tuple[Adjustment, ...] = ()
    review: tuple[Doubt, ...] = ()
    text_sha256: str
    stand_in: bool
    grader_version: str

    def check(self, id: str) -> CheckResult:
        return {check.id: check for check in self.checks}[id]
