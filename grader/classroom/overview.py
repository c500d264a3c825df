"""The class at a glance. It keeps a small row for each submission, not the whole result."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from grader.classroom.roster import Person
from grader.files import one_line
from grader.intake.hand_ins import HandIn
from grader.records.findings import HARD_CODED
from grader.records.result import Result, Student
from grader.rubric.schema import Rubric

BANDS = 10
ATTENTION = {
    "unreadable": "Unreadable file",
    "grader": "The grader failed",
    "timeout": "Time-out",
    "memory": "Out of memory",
    "crash": "The kernel died",
    "typed": "Typed numbers",
    "undecided": "Undecided evidence, points given",
    "module": "Imports a package that is not installed",
    "several": "Several notebooks, one graded",
    "stranger": "Fits no single row of the roster",
}


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    students: tuple[Student, ...]
    score: float | None
    scores: tuple[float, ...]  # by check, in the rubric's order
    mistakes: tuple[str, ...]
    flags: tuple[str, ...]  # keys of ATTENTION
    late: bool
    overridden: bool
    file: str
    other_notebooks: tuple[str, ...]
    refusal: str

    @property
    def name(self) -> str:
        return " and ".join(student.name for student in self.students) or self.id

    @property
    def remarks(self) -> list[str]:
        flags = [
            ATTENTION[flag] for flag in self.flags if not (self.refusal and flag == "unreadable")
        ]
        return [
            *filter(None, [self.refusal]),
            *self.mistakes,
            *flags,
            *["Late"] * self.late,
            *["Overridden"] * self.overridden,
        ]


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    percent: int


@dataclass(frozen=True)
class Overview:
    title: str
    max_score: float
    rows: list[Row]
    absent: list[Student]
    graded: int
    ungraded: int
    superseded: int
    median: float
    mean: float
    spread: list[Bar]
    pass_rates: list[Bar]
    mistakes: list[tuple[str, list[Row]]]
    attention: list[tuple[str, list[Row]]]


def row_of(result: Result) -> Row:
    checks = result.checks
    flags = {problem.kind for problem in result.problems} | {
        flag
        for flag, raised in {
            "typed": any(check.diagnosis == HARD_CODED for check in checks),
            "undecided": any(check.undecided for check in checks),
            "module": any(
                problem.message.startswith("ModuleNotFoundError") for problem in result.problems
            ),
            "several": bool(result.other_notebooks),
        }.items()
        if raised
    }
    named = [
        check.feedback.title
        for check in checks
        if check.feedback and check.diagnosis not in (None, HARD_CODED)
    ]
    return Row(
        id=result.submission,
        students=result.students,
        score=result.score,
        scores=tuple(check.score for check in checks),
        mistakes=tuple(dict.fromkeys(named)),
        flags=tuple(flag for flag in ATTENTION if flag in flags),
        late=result.late,
        overridden=bool(result.adjustments) or any(check.override for check in checks),
        file=result.file,
        other_notebooks=result.other_notebooks,
        refusal="" if checks else result.problems[0].message,
    )


def survey(
    rows: list[Row],
    hand_ins: list[HandIn],
    people: list[Person],
    roster: dict[Person, HandIn],
    rubric: Rubric,
) -> Overview:
    named: dict[str, dict[Student, None]] = defaultdict(dict)
    for person, hand_in in roster.items():
        named[hand_in.id][person.student] = None
    if people:
        rows = [_with_roster(row, tuple(named[row.id])) for row in rows]
    rows = sorted(rows, key=lambda row: (row.name.casefold(), row.id))
    scores = [row.score for row in rows if row.score is not None]
    checked = [row for row in rows if row.scores]
    full = [
        sum(row.scores[at] >= check.points for row in checked)
        for at, check in enumerate(rubric.checks.values())
    ]
    flagged = dict(_grouped(rows, lambda row: row.flags))
    return Overview(
        title=rubric.title,
        max_score=rubric.max_score,
        rows=rows,
        absent=[
            Student(name=one_line(each.name), ids=each.ids)
            for each in dict.fromkeys(person.student for person in people if person not in roster)
        ],
        graded=len(scores),
        ungraded=len(rows) - len(scores),
        superseded=sum(len(hand_in.superseded) for hand_in in hand_ins),
        median=statistics.median(scores or [0]),
        mean=round(statistics.fmean(scores or [0]), 1),
        spread=_spread(scores, rubric.max_score),
        pass_rates=[
            Bar(check.title, count, 100 * count // (len(checked) or 1))  # 100 only if all did
            for check, count in zip(rubric.checks.values(), full, strict=True)
        ],
        mistakes=sorted(
            _grouped(rows, lambda row: row.mistakes), key=lambda each: (-len(each[1]), each[0])
        ),
        attention=[
            (reason, flagged[flag]) for flag, reason in ATTENTION.items() if flag in flagged
        ],
    )


def _with_roster(row: Row, students: tuple[Student, ...]) -> Row:
    if not students:
        return replace(row, flags=(*row.flags, "stranger"))
    return replace(row, students=students) if len(students) >= len(row.students) else row


def _grouped(rows: list[Row], keys: Callable[[Row], Iterable[str]]) -> list[tuple[str, list[Row]]]:
    groups = defaultdict(list)
    for row in rows:
        for key in keys(row):
            groups[key].append(row)
    return list(groups.items())


def _spread(scores: list[float], maximum: float) -> list[Bar]:
    step = (maximum or 1) / BANDS
    counts = [0] * (BANDS + 1)
    for score in scores:
        counts[min(BANDS, int(score / step + 1e-9))] += 1
    labels = [
        *(f"{band * step:g} to under {(band + 1) * step:g}" for band in range(BANDS)),
        f"{maximum:g} or more",
    ]
    return [
        Bar(label, count, round(100 * count / (max(counts) or 1)))
        for label, count in zip(labels, counts, strict=True)
    ][::-1]
