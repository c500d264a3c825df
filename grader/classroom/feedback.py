"""Everybody's feedback as one zip, named as Canvas or Moodle takes it back."""

import io
import json
import re
import textwrap
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from grader.classroom.matching import Matches, id_key, is_participant, members_of
from grader.classroom.roster import Person
from grader.classroom.spreadsheet import fold
from grader.intake.hand_in import HandIn
from grader.records.result import Result
from grader.report.hiding import without_hidden
from grader.report.pages import Pages
from grader.report.phrases import listed
from grader.rubric.schema import Rubric

# Canvas gives the feedback the name of the student's own file, so it must open as one of these.
CANVAS_FORMS = (".ipynb", ".zip", ".py", ".html", ".htm", ".txt")
UPLOAD = {
    "canvas": "In Canvas, choose Re-Upload Submissions. Each upload adds another comment.",
    "moodle": "In Moodle, upload the worksheet first, then this as multiple feedback files.",
}


class Feedback:
    """`names` are each hand-in's files in the zip. Those in `unknown` come from 0.1.1."""

    def __init__(self, hand_ins: list[HandIn], matched: Matches, rubric: Rubric, reveal: bool):
        self.rubric, self.reveal = rubric, reveal
        self.platforms = {each.platform for each in hand_ins} & UPLOAD.keys()
        ids = (id_ for person in matched for id_ in person.ids.values())
        self.has_worksheet = any(map(is_participant, ids))
        self.names: dict[str, list[str]] = {}
        members = members_of(matched)
        for each in hand_ins:
            if each.platform == "canvas":
                self.names[each.id] = _canvas_names(each)
            elif each.platform or each.entries:
                self.names[each.id] = _moodle_names(each, members[each.id], self.has_worksheet)
        self.unknown = [each.id for each in hand_ins if each.id not in self.names]

    def zipped(
        self, result_of: Callable[[str], Result], pages: Pages, stamps: dict[str, str], old: Path
    ) -> bytes:
        """Whatever has the same stamp in the `old` zip is taken from there."""
        with ExitStack() as stack, zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            reusable = {}
            with suppress(OSError, zipfile.BadZipFile):
                earlier = stack.enter_context(zipfile.ZipFile(old))
                reusable = {(each.filename, each.comment): each for each in earlier.infolist()}
            for id_, names in self.names.items():
                if not names:
                    continue
                stamp, content = f"{stamps[id_]} {self.reveal:d}".encode(), b""
                if found := reusable.get((names[0], stamp)):
                    with suppress(zipfile.BadZipFile, zlib.error):
                        content = earlier.read(found)
                if not content:
                    content = _feedback(names[0], result_of(id_), self.rubric, pages, self.reveal)
                for name in names:
                    _add(archive, name, content, stamp)
        return buffer.getvalue()

    def notes(self, target: Path) -> list[str]:
        notes = [f"Feedback: {target}, with {sum(map(len, self.names.values()))} files."]
        notes += [f"  {UPLOAD[platform]}" for platform in sorted(self.platforms)]
        if "moodle" in self.platforms and not self.has_worksheet:
            notes.append("  For group work, give the worksheet first: only it lists the members.")
        if not self.reveal and self.rubric.hidden_checks:
            notes.append("  Hidden checks are left out of it. --reveal-hidden puts them in.")
        if left := [id_ for id_, names in self.names.items() if not names]:
            notes.append(f"  The platform cannot take these, so send them by hand: {listed(left)}")
        if self.unknown:
            notes.append(f"  Name their download again to include: {listed(self.unknown)}")
        return notes


def _add(archive: zipfile.ZipFile, name: str, content: bytes, stamp: bytes = b"") -> None:
    info = zipfile.ZipInfo(name)  # with no date, so that the same feedback gives the same zip
    info.external_attr, info.comment = 0o644 << 16, stamp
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
    students = [person.student for person in members]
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
    result = result.replace(review=()) if reveal else without_hidden(result, rubric)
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
        if cell.kind != "code":
            continue
        number += 1
        cells[-1] |= {"execution_count": number, "outputs": []}
        if findings[number]:
            lines = "\n".join(findings[number]).split("\n")
            wrapped = "\n".join(textwrap.fill(line, 88) for line in lines)
            cells.append(_note(f"**Feedback on code cell {number}, above**", wrapped))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    )


def _note(title: str, text: str) -> dict[str, object]:
    """Indented, so that Markdown shows it as it is. Jupyter would strip a page from an output."""
    source = f"{title}\n\n{textwrap.indent(text.strip(), '    ')}"
    return {"cell_type": "markdown", "metadata": {}, "source": source}
