"""The class at a glance: what to look at, what to reteach and whom to help."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from grader.classroom.matching import Matches, members_of, students_of
from grader.classroom.roster import Person
from grader.classroom.rows import ATTENTION, Loss, Row, heading
from grader.classroom.spreadsheet import fold
from grader.files import one_line
from grader.intake.hand_in import SAME_NAME, HandIn
from grader.records.result import Student
from grader.rubric.schema import Rubric

BANDS = 10
MOST_TO_HELP = 10


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    percent: int


@dataclass(frozen=True)
class Mistake:
    title: str
    lost: float  # by the whole class
    rows: list[Row]


@dataclass(frozen=True)
class Task:
    title: str
    lost: float
    students: int
    mistakes: list[Mistake]


@dataclass(frozen=True)
class Overview:
    title: str
    max_score: float
    rows: list[Row]
    absent: list[Student]
    graded: int
    ungraded: int
    incomplete: int
    superseded: int
    median: float
    mean: float
    spread: list[Bar]
    pass_rates: list[Bar]
    mistakes: list[tuple[str, list[Row]]]  # the named ones, commonest first
    attention: list[tuple[str, list[Row]]]
    reteach: list[Task]  # costliest first
    lost_most: list[tuple[float, Row]]
    late: list[Row]
    alike: list[list[Row]]


def survey(
    rows: list[Row], hand_ins: list[HandIn], people: list[Person], matched: Matches, rubric: Rubric
) -> Overview:
    if people:
        members = members_of(matched)
        rows = [_with_roster(row, students_of(members[row.id])) for row in rows]
    rows = sorted(rows, key=lambda row: (_alphabetical(row.name), row.id))
    absent = students_of(person for person in people if person not in matched)
    absent_shown = [each.replace(name=one_line(each.name)) for each in absent]
    scores = [row.score for row in rows if row.score is not None]
    mistakes = _grouped(rows, lambda row: row.mistakes)
    lost = [(sum(loss.points for loss in row.losses), row) for row in rows if row.losses]
    return Overview(
        title=rubric.title,
        max_score=rubric.max_score,
        rows=rows,
        absent=sorted(absent_shown, key=lambda each: _alphabetical(each.name)),
        graded=len(scores),
        ungraded=len(rows) - len(scores),
        incomplete=sum(row.incomplete for row in rows),
        superseded=sum(len(hand_in.superseded) for hand_in in hand_ins),
        median=statistics.median(scores or [0]),
        mean=round(statistics.fmean(scores or [0]), 1),
        spread=_spread(scores, rubric.max_score),
        pass_rates=_pass_rates(rows, rubric),
        mistakes=sorted(mistakes.items(), key=lambda each: (-len(each[1]), each[0])),
        attention=_attention(rows, hand_ins),
        reteach=_reteach(rows, rubric),
        lost_most=sorted(lost, key=lambda each: -each[0])[:MOST_TO_HELP],
        late=[row for row in rows if row.late],
        alike=_alike(rows),
    )


def _alphabetical(name: str) -> list[str]:
    return [fold(word) for word in name.split()]


def _with_roster(row: Row, students: tuple[Student, ...]) -> Row:
    if not students:
        return replace(row, flags=(*row.flags, "stranger"))
    return replace(row, students=students) if len(students) >= len(row.students) else row


def _grouped(rows: list[Row], keys: Callable[[Row], Iterable[str]]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        for key in keys(row):
            groups[key].append(row)
    return dict(groups)


def _attention(rows: list[Row], hand_ins: list[HandIn]) -> list[tuple[str, list[Row]]]:
    """The open flags in the order of ATTENTION, then what was ambiguous in the download."""
    flagged = _grouped(rows, lambda row: row.open_flags)
    headed = [(heading(flag), flagged[flag]) for flag in ATTENTION | flagged if flag in flagged]
    keys = Counter(hand_in.key for hand_in in hand_ins)
    doubts = {
        each.id: [doubt for doubt in each.doubts if doubt != SAME_NAME or keys[each.key] > 1]
        for each in hand_ins
    }
    return [*headed, *_grouped(rows, lambda row: doubts.get(row.id, ())).items()]


def _reteach(rows: list[Row], rubric: Rubric) -> list[Task]:
    """A check that has no task stands for itself."""
    by_task = defaultdict(list)
    for row in rows:
        for loss in row.losses:
            if check := rubric.checks.get(loss.check):
                by_task[check.task or loss.check].append((row, loss))
    tasks = [_task(task, losses, rubric) for task, losses in by_task.items()]
    return sorted(tasks, key=lambda task: (-task.lost, task.title))


def _task(task: str, losses: list[tuple[Row, Loss]], rubric: Rubric) -> Task:
    """It is named by its checks that lost points."""
    points: dict[str, float] = defaultdict(float)
    whose: dict[str, dict[str, Row]] = defaultdict(dict)
    for row, loss in losses:
        points[loss.title] += loss.points
        whose[loss.title][row.id] = row
    mistakes = [Mistake(title, points[title], list(whose[title].values())) for title in points]
    failed = {loss.check for _, loss in losses}
    checks = "; ".join(check.title for id_, check in rubric.checks.items() if id_ in failed)
    return Task(
        title=checks if task in rubric.checks else f"Task {task}: {checks}",
        lost=sum(points.values()),
        students=len({row.id for row, _ in losses}),
        mistakes=sorted(mistakes, key=lambda each: -each.lost),
    )


def _alike(rows: list[Row]) -> list[list[Row]]:
    same = _grouped(rows, lambda row: [row.fingerprint] if row.fingerprint else [])
    return sorted((each for each in same.values() if len(each) > 1), key=len, reverse=True)


def _pass_rates(rows: list[Row], rubric: Rubric) -> list[Bar]:
    bars = []
    for at, (id_, check) in enumerate(rubric.checks.items()):
        scores = [
            row.scores[at] for row in rows if at < len(row.scores) and id_ not in row.unmarked
        ]
        full = sum(score >= check.points for score in scores)
        if scores or not check.manual:
            bars.append(Bar(check.title, full, 100 * full // (len(scores) or 1)))  # 100 only if all
    return bars


def _spread(scores: list[float], maximum: float) -> list[Bar]:
    step = (maximum or 1) / BANDS
    counts = [0] * (BANDS + 1)
    for score in scores:
        counts[min(BANDS, int(score / step + 1e-9))] += 1
    labels = [f"{band * step:g} to under {(band + 1) * step:g}" for band in range(BANDS)]
    labels.append(f"{maximum:g} or more")
    most = max(counts) or 1
    bars = zip(reversed(labels), reversed(counts), strict=True)
    return [Bar(label, count, round(100 * count / most)) for label, count in bars]
