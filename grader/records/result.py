"""The result of one submission, as `result.json` holds it and every report shows it."""

import json
from typing import Any, Literal

from pydantic import Field, computed_field, model_validator

from grader.records.base import Record
from grader.records.figure import Figure
from grader.records.findings import Status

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
    gap: float | None = None  # yours / checkpoint - 1, where that is a finite number


class Adjustment(Record):
    """A change to a score. A `comment` is the instructor's, and changes nothing."""

    before: float | None
    after: float
    comment: str
    kind: Literal["instructor", "comment", "late", "cap"] = "instructor"


class Cell(Record):
    """A cell of the notebook, as the report shows it."""

    kind: Literal["code", "markdown"]
    source: str
    output: str = ""  # of the fresh run


class Question(Record):
    """A written question, and the markdown that most likely answers it."""

    prompt: str
    answer: str | None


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
    status: Status | Literal["manual"]
    score: float
    max_score: float
    extra_credit: bool
    diagnosis: str | None = None
    cell: int | None = None
    line: int | None = None
    variable: str | None = None
    code: str | None = None  # the student's own line
    follows: tuple[str, ...] = ()
    undecided: bool = False
    note: str | None = None
    feedback: Feedback | None = None
    values: tuple[Comparison, ...] = ()
    fix_at: Place | None = None  # the statement to change; `cell` is where the value was seen
    question: Question | None = None  # if the status is `manual`
    override: Adjustment | None = None
    figure: Figure | None = Field(default=None, exclude=True)

    @property
    def unmarked(self) -> bool:
        """A written question that nobody has given points yet."""
        return self.status == "manual" and (not self.override or self.override.kind == "comment")

    @property
    def lost(self) -> float:
        return 0 if self.unmarked else max(0, self.max_score - self.score)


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
    withheld: int = 0  # how many hidden checks were taken out, with their points
    code_fingerprint: str = ""  # equal for notebooks that differ only in names and comments
    notebook: tuple[Cell, ...] = Field(default=(), exclude=True)
    text_sha256: str
    stand_in: bool
    grader_version: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def incomplete(self) -> bool:
        """The score is not final: a written question is unmarked, and nobody has set the total."""
        settled = any(change.kind == "instructor" for change in self.adjustments)
        return not settled and any(check.unmarked for check in self.checks)

    @model_validator(mode="before")
    @classmethod
    def _without_computed(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if name != "incomplete"}
        return given

    def whole_json(self) -> str:
        """With the notebook and the pictures, so that the report can be made from it again."""
        content = self.model_dump()
        content["notebook"] = [cell.model_dump() for cell in self.notebook]
        for check, dumped in zip(self.checks, content["checks"], strict=True):
            dumped["figure"] = check.figure and check.figure.model_dump()
        return json.dumps(content)

    def check(self, id: str) -> CheckResult:
        return {check.id: check for check in self.checks}[id]
