"""Everybody's feedback as one zip, named as Canvas or Moodle takes it back."""

import io
import json
import re
import textwrap
import zipfile
from collections import defaultdict
from collections.abc import Callable, Set
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from grader.classroom.gradebook import listed
from grader.classroom.roster import Person, id_key, is_participant
from grader.classroom.spreadsheet import fold
from grader.files import write_atomically
from grader.intake.hand_ins import HandIn
from grader.records.result import Result, Student
from grader.report.hiding import without_hidden
from grader.report.pages import Pages
from grader.rubric.schema import Rubric

# Canvas gives the feedback the name of the student's own file, so it must open as one of these.
CANVAS_FORMS = (".ipynb", ".zip", ".py", ".html", ".htm", ".txt")
UPLOAD = {
    "canvas": "In Canvas, choose Re-Upload Submissions. Each upload adds another comment.",
    "moodle": "In Moodle, upload the worksheet first, then this as multiple feedback files.",
}


def feedback_zip(
    target: Path,
    hand_ins: list[HandIn],
    matched: dict[Person, HandIn],
    result_of: Callable[[str], Result],
    rubric: Rubric,
    pages: Pages,
    reveal: bool = False,
    changed: Set[str] | None = None,
) -> list[str]:
    """Write it, if a platform takes one, and return what the instructor should be told.

    Given `changed`, the feedback of all other ids is taken from the zip that is there.
    """
    platforms = {each.platform for each in hand_ins} & UPLOAD.keys()
    if not platforms:
        return []
    members = defaultdict(list)
    for person, hand_in in matched.items():
        members[hand_in.id].append(person)
    has_worksheet = any(is_participant(id_) for each in matched for id_ in each.ids.values())
    names = {
        each.id: _canvas_names(each)
        if each.platform == "canvas"
        else _moodle_names(each, members[each.id], has_worksheet)
        for each in hand_ins
    }
    with ExitStack() as stack:
        old = None
        with suppress(OSError, zipfile.BadZipFile):
            old = None if changed is None else stack.enter_context(zipfile.ZipFile(target))
        reusable = set(old.namelist() if old else ())
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for id_, own in names.items():
                if own and old and id_ not in (changed or ()) and own[0] in reusable:
                    content = old.read(own[0])
                elif own:
                    content = _feedback(own[0], result_of(id_), rubric, pages, reveal)
                for name in own:
                    _add(archive, name, content)
    write_atomically(target, buffer.getvalue())

    notes = [f"Feedback: {target}, with {sum(map(len, names.values()))} files."]
    notes += [f"  {UPLOAD[platform]}" for platform in sorted(platforms)]
    if "moodle" in platforms and not has_worksheet:
        notes.append("  For group work, give the worksheet first: only it lists the members.")
    if not reveal and any(check.hidden for check in rubric.checks.values()):
        notes.append("  Hidden checks are left out of it.")
    if left := [id_ for id_, own in names.items() if not own]:
        notes.append(f"  The platform cannot take these, so send them by hand: {listed(left)}")
    return notes


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    info = zipfile.ZipInfo(name)  # with no date, so that the same feedback gives the same zip
    info.external_attr = 0o644 << 16
    archive.writestr(info, content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _canvas_names(hand_in: HandIn) -> list[str]:
    """Canvas reads the first two numbers between underscores as the user's and the file's."""
    student = hand_in.students[0]
    files = [(PurePosixPath(name.strip()).suffix.lower(), id_) for name, id_ in hand_in.file_ids]
    for form in CANVAS_FORMS:
        if ids := [id_ for suffix, id_ in files if suffix == form]:
            name = "anon" if student.name == "anon" else _letters(student.name)
            return [f"{name}_{student.ids[0]}_{max(ids)}_feedback{form}"]
    return []


def _moodle_names(hand_in: HandIn, members: list[Person], has_worksheet: bool) -> list[str]:
    """Moodle reads every number as a participant's, so a group's would reach a stranger."""
    students: list[Student] = [person.student for person in members]
    in_group = any(person.details.get("group") for person in members) and not any(
        fold(each.name) == fold(own.name) for each in students for own in hand_in.students
    )
    if not (has_worksheet or in_group):
        students = list(hand_in.students)
    numbers = {
        id_key(id_).split()[1]: student.name
        for student in students
        for id_ in student.ids
        if is_participant(id_)
    }
    return [
        f"{_letters(name)}_{number}_assignsubmission_file/feedback.html"
        for number, name in numbers.items()
    ]


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", fold(name))[:60] or "student"


def _feedback(name: str, result: Result, rubric: Rubric, pages: Pages, reveal: bool) -> bytes:
    # The reasons for review are for staff, even once the hidden checks are shown.
    result = result.model_copy(update={"review": ()}) if reveal else without_hidden(result, rubric)
    match PurePosixPath(name).suffix:
        case ".ipynb":
            return _notebook(result, pages).encode()
        case ".zip":
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
                _add(archive, "feedback.html", pages.report(result).encode())
            return buffer.getvalue()
        case ".py":
            return textwrap.indent(pages.terminal(result), "# ").encode()
        case ".txt":
            return pages.terminal(result).encode()
    return pages.report(result).encode()


def _notebook(result: Result, pages: Pages) -> str:
    """The feedback, then the student's own cells, with each finding under the cell to change."""
    findings = defaultdict(list)
    for check in result.checks:
        if check.lost and check.feedback and not check.extra_credit:
            findings[(check.fix_at or check).cell].append(pages.render("check.txt.j2", check=check))
    cells = [_note("## Feedback", pages.terminal(result))]
    number = 0
    for cell in result.notebook:
        cells.append({"cell_type": cell.kind, "metadata": {}, "source": cell.source})
        if cell.kind == "code":
            number += 1
            cells[-1] |= {"execution_count": number, "outputs": []}
            if findings[number]:
                wrapped = (
                    textwrap.fill(line, 88) for line in "\n".join(findings[number]).split("\n")
                )
                cells.append(
                    _note(f"**Feedback on code cell {number}, above**", "\n".join(wrapped))
                )
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    )


def _note(title: str, text: str) -> dict[str, object]:
    """Indented, so that Markdown shows it as it is. Jupyter would strip a page from an output."""
    source = f"{title}\n\n{textwrap.indent(text.strip(), '    ')}"
    return {"cell_type": "markdown", "metadata": {}, "source": source}
