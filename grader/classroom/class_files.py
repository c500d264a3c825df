"""The files that are about the whole class."""

from collections.abc import Iterator

from grader.classroom.feedback import Feedback
from grader.classroom.overview import Overview
from grader.classroom.own_files import ClassFiles, set_aside
from grader.classroom.record import Store
from grader.classroom.roll import Roll
from grader.classroom.rows import Row
from grader.classroom.spreadsheet import safe_csv
from grader.classroom.state import State
from grader.intake.entries import Entry
from grader.intake.hand_in import HandIn
from grader.records.result import Student
from grader.report.phrases import points
from grader.rubric.schema import Rubric

GRADES = ("submission", "name", "student_id", "status", "score", "max_score")
INPUTS = ("file", "fate", "submission")


def write_class_files(store: Store, state: State) -> list[str]:
    roll, overview, files = state.roll, state.overview, ClassFiles(store)
    rubric, settings = roll.rubric, roll.record.settings
    notes = files.write("grades.csv", safe_csv(_grades(overview, rubric)))
    notes += files.write("inputs.csv", safe_csv(_inputs(overview, roll)))
    notes += files.write("index.html", state.pages.render("index.html.j2", overview=overview))
    if roll.gradebook:
        matched = roll.in_gradebook | state.with_grades(roll.absent_in_gradebook)
        text, told = roll.gradebook.filled(
            overview.rows, matched, rubric, settings.cap, settings.reveal
        )
        notes += [*files.write("gradebook.csv", text), *told]
    elif (earlier := store.out / "gradebook.csv").exists():
        notes.append(f"{earlier} is not kept up to date until you name the export as --gradebook.")
    feedback = Feedback(roll.hand_ins, roll.in_gradebook or roll.matched, rubric, settings.reveal)
    target = store.out / "feedback.zip"
    if feedback.platforms:
        stamps = {id_: each.stamp for id_, each in state.published.items()}
        content = feedback.zipped(state.result, state.pages, stamps, target)
        notes += [*files.write(target.name, content), *feedback.notes(target)]
    elif target.name in files.written and target.exists():
        notes.append(f"Nobody is left for {target}, so it is now {set_aside(target, store.out)}.")
    return notes


def _grades(overview: Overview, rubric: Rubric) -> Iterator[list[str]]:
    blank, most = [""] * len(rubric.checks), points(overview.max_score)
    yield [*GRADES, *rubric.checks, "late", "notes"]
    for row in overview.rows:
        scores = [points(score) for score in row.scores] or blank
        notes = ["yes" if row.late else "", "; ".join(row.remarks)]
        for student in row.students or (Student(name=row.id),):
            yield [row.id, *_who(student), _status(row), points(row.score), most, *scores, *notes]
    for student in overview.absent:
        yield ["", *_who(student), "no submission", "", most, *blank, "", ""]


def _inputs(overview: Overview, roll: Roll) -> Iterator[list[str]]:
    yield [*INPUTS]
    by_id = {row.id: row for row in overview.rows}
    for hand_in in roll.hand_ins:
        row = by_id[hand_in.id]
        yield from ([*each, row.id] for each in roll.record.graded[row.id].fates)
        yield from ([entry.label, fate, row.id] for entry, fate in _fates(hand_in, row))
        yield from ([label, "superseded", row.id] for label in hand_in.superseded)
    yield from ([label, "not a submission", ""] for label in roll.record.ignored)


def _who(student: Student) -> tuple[str, str]:
    return student.name, next(iter(student.ids), "")


def _status(row: Row) -> str:
    if row.incomplete:
        return "incomplete"
    return _why_not(row) if row.score is None else "graded"


def _why_not(row: Row) -> str:
    return "unreadable" if "unreadable" in row.flags else "grader fault"


def _fates(hand_in: HandIn, row: Row) -> Iterator[tuple[Entry, str]]:
    paths = [entry.path for entry in hand_in.entries]
    for entry, path in zip(hand_in.entries, paths, strict=True):
        if row.refusal:
            yield entry, _why_not(row)
        elif path == row.file or (entry.is_zip and row.file not in paths):
            yield entry, "graded"
        elif path in row.other_notebooks:
            yield entry, "another notebook was graded"
        else:
            yield entry, "beside the graded notebook"
