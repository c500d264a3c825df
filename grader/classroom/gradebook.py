"""Fills in the gradebook that a learning platform exported, so that it imports back as it is."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.columns import decimal_mark, find_column, maximum_of
from grader.classroom.matching import Matches
from grader.classroom.roster import Person, read_people
from grader.classroom.rows import Row
from grader.classroom.spreadsheet import BOM, Sheet, as_csv, fold, read_number
from grader.report.phrases import listed, points
from grader.rubric.schema import Rubric

EXCUSED = ("ex", "excused", "exempt")
NO_GRADE = ("", "needsgrading", "inprogress")  # the first is also Moodle's `-`
COMMENT_COLUMNS = ("feedbackcomments", "feedbackalskommentar", "feedbackparcommentaires")
CANVAS_ASSIGNMENT = re.compile(r".*\(\d+\)\s*")
OUR_COMMENT = "From the autograder:"
# Where the export has lost the tags, nothing shows where it ends.
OUR_LAST_COMMENT = re.compile(rf"(?:<p>)?{OUR_COMMENT}.*?(?:</p>|\Z)", re.S)


@dataclass(frozen=True)
class Gradebook:
    sheet: Sheet
    people: list[Person]
    column: int
    maximum: float | None
    decimal_mark: str

    def filled(
        self, rows: list[Row], matched: Matches, rubric: Rubric, cap: bool, reveal: bool = False
    ) -> tuple[str, list[str]]:
        """The filled copy, and what the instructor should be told about it."""
        by_id = {row.id: row for row in rows}
        lines = {line: list(cells) for line, cells in self.sheet.rows}
        maximum = self.maximum or rubric.max_score
        scale = maximum / rubric.max_score if rubric.max_score else 1
        comments = self.sheet.column(*COMMENT_COLUMNS)
        written, excused, replaced = [], [], 0
        for person, hand_in in matched.items():
            row, cells = by_id.get(hand_in.id), lines[person.line]
            before = cells[self.column]
            if fold(before) in EXCUSED:
                excused.append(person.name)
            elif row and row.score is not None and not row.incomplete:
                written.append(score := round(row.score * scale, 2))
                cell = points(min(score, maximum) if cap else score)
                cells[self.column] = cell.replace(".", self.decimal_mark or ".")
                replaced += fold(before) not in NO_GRADE and read_number(before) != float(cell)
            if row and comments is not None and not row.incomplete:
                cells[comments] = _comment(cells[comments], row, rubric, reveal)

        title = self.sheet.header[self.column].strip()
        notes = [f"Gradebook: {len(written)} of {len(self.people)} rows filled in under '{title}'."]
        notes += [f"  {note}" for note in self._on_scores(written, rubric, cap, replaced)]
        notes += [f"  {note}" for note in _on_people(rows, matched, excused)]
        return self._as_csv(lines.values()), notes

    def _as_csv(self, rows: Iterable[list[str]]) -> str:
        stale = self._other_assignments()
        table = (
            [cell for at, cell in enumerate(row) if at not in stale]
            for row in (self.sheet.header, *rows)
        )
        is_blackboard = "|" in self.sheet.header[self.column]
        text = as_csv(filter(any, table), self.sheet.delimiter, quote_all=is_blackboard)
        return BOM + text if self.sheet.has_bom else text

    def _other_assignments(self) -> set[int]:
        """Canvas would import them too, and undo whatever was graded since the export."""
        columns = {
            at for at, name in enumerate(self.sheet.header) if CANVAS_ASSIGNMENT.fullmatch(name)
        }
        is_canvas = self.sheet.column("student") == 0 and self.sheet.column("id") == 1
        return columns - {self.column} if is_canvas else set()

    def _on_scores(
        self, written: list[float], rubric: Rubric, cap: bool, replaced: int
    ) -> Iterator[str]:
        maximum = self.maximum or rubric.max_score
        if not self.maximum:
            yield f"It gives no maximum, so the rubric's {points(maximum)} was assumed."
        if maximum != rubric.max_score:
            yield (
                f"Scores were scaled from the rubric's {points(rubric.max_score)} points to the "
                f"gradebook's {points(maximum)}."
            )
        if over := sum(score > maximum for score in written):
            yield (
                f"{over} capped at the maximum of {points(maximum)}; --no-cap keeps extra credit."
                if cap
                else f"{over} above the maximum of {points(maximum)}, which Moodle refuses."
            )
        if replaced:
            yield f"{replaced} replaced another grade that was already there."
        if 0 in written and self.sheet.column("identifier") is not None:
            yield f"Some versions of Moodle skip a grade of 0. There are {written.count(0)}."
        if others := self._other_assignments():
            yield f"{len(others)} other assignment(s) left out, so that none is overwritten."


def read_gradebook(path: Path, column: str | None, rubric: Rubric) -> Gradebook:
    sheet, people = read_people(path)
    at = find_column(sheet, column, rubric.title)
    mark = decimal_mark(sheet, at)
    return Gradebook(sheet, people, at, maximum_of(sheet, at, mark), mark)


def _on_people(rows: list[Row], matched: Matches, excused: list[str]) -> list[str]:
    placed = {hand_in.id for hand_in in matched.values()}
    scored = [row for row in rows if row.score is not None]
    cases = {
        "Excused, so left as they were": excused,
        "Not graded, so left as they were": [row.id for row in rows if row.score is None],
        "Written questions are not marked yet, so left as they were": [
            row.id for row in scored if row.incomplete
        ],
        "No single row fits these, so enter them by hand": [
            row.id for row in scored if row.id not in placed
        ],
    }
    return [f"{case}: {listed(names)}" for case, names in cases.items() if names]


def _comment(before: str, row: Row, rubric: Rubric, reveal: bool) -> str:
    """As HTML, after whatever a teacher wrote there. It replaces only our own from last time."""
    hidden = set() if reveal else rubric.hidden_checks
    lines = [
        f"{loss.check_title} (-{points(loss.points)}): "
        + loss.title.removeprefix(f"{loss.check_title}: ")
        for loss in row.losses
        if loss.check not in hidden
    ]
    lines += [comment for check, comment in row.comments if check not in hidden]
    if row.refusal:
        lines.insert(0, row.refusal)
    elif not lines:
        lines.append(
            "Nothing to fix in the checks that are shown." if hidden else "Nothing to fix."
        )
    theirs = OUR_LAST_COMMENT.sub("", before)
    return f"{theirs}<p>{OUR_COMMENT}<br>{'<br>'.join(map(html.escape, lines))}</p>"
