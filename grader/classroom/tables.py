"""The class as CSV: `grades.csv` by student, and `inputs.csv` by file."""

from collections.abc import Iterator

from grader.classroom.overview import Overview
from grader.classroom.roll import Roll
from grader.classroom.rows import Row
from grader.classroom.spreadsheet import safe_csv
from grader.files import one_line
from grader.intake.entries import Entry
from grader.intake.hand_in import HandIn
from grader.records.result import Student
from grader.report.phrases import points
from grader.rubric.schema import Rubric

GRADES = ("submission", "name", "student_id", "status", "score", "max_score")
INPUTS = ("file", "fate", "submission")


def grades_csv(overview: Overview, rubric: Rubric) -> str:
    def rows() -> Iterator[list[str]]:
        blank, most = [""] * len(rubric.checks), points(overview.max_score)
        yield [*GRADES, *rubric.checks, "late", "notes"]
        for row in overview.rows:
            status = _why_not(row) if row.score is None else "graded"
            status = "incomplete" if row.incomplete else status
            scores = [points(score) for score in row.scores] or blank
            notes = ["yes" * row.late, "; ".join(row.remarks)]
            for student in row.students or (Student(name=row.id),):
                yield [row.id, *_who(student), status, points(row.score), most, *scores, *notes]
        for student in overview.absent:
            yield ["", *_who(student), "no submission", "", most, *blank, "", ""]

    return safe_csv(rows())


def inputs_csv(overview: Overview, roll: Roll) -> str:
    def rows() -> Iterator[list[str]]:
        yield [*INPUTS]
        by_id = {row.id: row for row in overview.rows}
        for hand_in in roll.hand_ins:
            row = by_id[hand_in.id]
            yield from ([*each, row.id] for each in roll.record.graded[row.id].fates)
            yield from ([entry.label, fate, row.id] for entry, fate in _fates(hand_in, row))
            yield from ([label, "superseded", row.id] for label in hand_in.superseded)
        yield from ([label, "not a submission", ""] for label in roll.record.ignored)

    return safe_csv(rows())


def _who(student: Student) -> tuple[str, str]:
    return student.name, next(iter(student.ids), "")


def _why_not(row: Row) -> str:
    return "unreadable" if "unreadable" in row.flags else "grader fault"


def _fates(hand_in: HandIn, row: Row) -> Iterator[tuple[Entry, str]]:
    paths = [one_line("/".join(entry.parts)) for entry in hand_in.entries]
    for entry, path in zip(hand_in.entries, paths, strict=True):
        if row.refusal:
            yield entry, _why_not(row)
        elif path == row.file or (entry.is_zip and row.file not in paths):
            yield entry, "graded"
        elif path in row.other_notebooks:
            yield entry, "another notebook was graded"
        else:
            yield entry, "beside the graded notebook"
