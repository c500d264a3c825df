"""The little that the class files need of each result, so that they are quick to rebuild."""

from collections.abc import Iterator
from dataclasses import dataclass

from grader.records.findings import HARD_CODED
from grader.records.result import CheckResult, Result, Student
from grader.rubric.schema import TOTAL

ATTENTION = {
    "unreadable": "Unreadable file",
    "grader": "The grader failed",
    "incomplete": "Written questions to mark",
    "earlier_decision": "An override is for an earlier attempt, and was not applied",
    "timeout": "Time-out",
    "memory": "Out of memory",
    "crash": "The kernel died",
    "typed": "Typed numbers",
    "unfollowing": "Right on the course text, but not on another",
    "entangled": "Points lost that may follow from an earlier mistake",
    "unnamed": "Several mistakes without a name",
    "unrepaired": "Carried without a trial, points given",
    "unplaced": "A result is missing, and another is unexplained",
    "package": "Needs a package that is not installed",
    "lost_evidence": "Points lost, and some evidence was not recorded",
    "limit": "Points lost, and a limit was met",
    "no_code": "No code",
    "undecided": "Undecided evidence, points given",
    "written_again": "One mistake written twice, charged once",
    "runner_up": "Another mistake fits as well",
    "noted": "A published value in the code, no points given",
    "several": "Several notebooks, one graded",
    "stranger": "Fits no single row of the roster",
}


@dataclass(frozen=True, slots=True)
class Loss:
    check: str
    check_title: str
    title: str  # of the mistake
    points: float
    is_named: bool  # by the rubric's diagnoses


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    students: tuple[Student, ...] = ()
    score: float | None = None
    scores: tuple[float, ...] = ()  # by check, in the rubric's order
    mistakes: tuple[str, ...] = ()  # the named ones
    flags: tuple[str, ...] = ()  # keys of ATTENTION, and the kinds of reason for review
    late: bool = False
    overridden: bool = False
    file: str = ""
    other_notebooks: tuple[str, ...] = ()
    refusal: str = ""
    losses: tuple[Loss, ...] = ()  # without extra credit
    unmarked: tuple[str, ...] = ()  # the written questions that wait for points
    comments: tuple[tuple[str, str], ...] = ()  # to the student, each with its check's id if any
    doubts: tuple[str, ...] = ()  # the reasons for review, in words
    reasons: tuple[tuple[str, str], ...] = ()  # the kind of each, and its check's id if any
    fingerprint: str = ""
    decided: tuple[str, ...] = ()  # the checks, or the total, on which a person has decided
    settled: bool = False  # a person has set the total

    @property
    def name(self) -> str:
        return " and ".join([student.name for student in self.students]) or self.id

    @property
    def incomplete(self) -> bool:
        return "incomplete" in self.flags

    def checks_flagged(self, flag: str) -> list[str]:
        """Those that the flag is about, or else the total."""
        return [check for kind, check in self.reasons if kind == flag and check] or [TOTAL]

    def is_decided(self, check: str) -> bool:
        return self.settled or check in self.decided

    @property
    def open_flags(self) -> list[str]:
        """Without those on which a person has decided. No decision finds a row of the roster."""
        return [
            flag
            for flag in self.flags
            if flag in ("incomplete", "stranger")
            or not all(map(self.is_decided, self.checks_flagged(flag)))
        ]

    @property
    def unnamed(self) -> list[str]:
        """The mistakes that the rubric has no name for."""
        return [*dict.fromkeys([loss.title for loss in self.losses if not loss.is_named])]

    @property
    def remarks(self) -> list[str]:
        flags = [flag for flag in self.flags if not (self.refusal and flag == "unreadable")]
        late, overridden = "Late" if self.late else "", "Overridden" if self.overridden else ""
        remarks = (self.refusal, *self.mistakes, *map(heading, flags), late, overridden)
        return [each for each in remarks if each]


def heading(flag: str) -> str:
    return ATTENTION.get(flag) or flag.replace("_", " ").capitalize()


def row_of(result: Result) -> Row:
    checks = result.checks
    losses = [_loss(check) for check in checks if check.lost and not check.extra_credit]
    named = [
        check.feedback.title
        for check in checks
        if check.feedback and check.diagnosis not in (None, HARD_CODED)
    ]
    settled = any(change.kind == "instructor" for change in result.adjustments)
    changes = [check.override for check in checks if check.override and not check.question]
    return Row(
        id=result.submission,
        students=result.students,
        score=result.score,
        scores=tuple(check.score for check in checks),
        mistakes=tuple(dict.fromkeys(named)),
        flags=_flags(result),
        late=result.late,
        overridden=settled or any(change.kind == "instructor" for change in changes),
        file=result.file,
        other_notebooks=result.other_notebooks,
        refusal="" if checks or not result.problems else result.problems[0].message,
        losses=tuple(losses),
        unmarked=tuple(check.id for check in checks if check.unmarked),
        comments=tuple(_comments(result)),
        doubts=tuple(dict.fromkeys(doubt.message for doubt in result.review)),
        reasons=tuple((doubt.kind, doubt.check or "") for doubt in result.review),
        settled=settled,
        fingerprint=result.code_fingerprint,
    )


def _comments(result: Result) -> Iterator[tuple[str, str]]:
    for change in result.adjustments:
        if change.comment and change.kind != "cap":
            yield "", change.comment
    for check in result.checks:
        if check.override and check.override.comment:
            yield check.id, f"{check.title}: {check.override.comment}"


def _loss(check: CheckResult) -> Loss:
    title = check.feedback.title if check.feedback else "Marked down by the instructor"
    is_named = bool(check.feedback and check.diagnosis)
    return Loss(check.id, check.title, title, round(check.lost, 4), is_named)


def _flags(result: Result) -> tuple[str, ...]:
    reasons = [doubt.kind for doubt in result.review]
    stops = {problem.kind for problem in result.problems}
    raised = {
        "incomplete": result.incomplete,
        "typed": any(check.diagnosis == HARD_CODED for check in result.checks),
        "undecided": any(check.undecided for check in result.checks),
        "several": bool(result.other_notebooks),
    }
    flags = [flag for flag in ATTENTION if raised.get(flag) or flag in stops]
    if stops & {"timeout", "memory", "crash"}:  # which say what the limit was
        reasons = [kind for kind in reasons if kind != "limit"]
    return tuple(dict.fromkeys((*flags, *reasons)))
