"""Fills in the gradebook that a learning platform exported, so that it imports back as it is."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from grader.classroom.roster import ID_COLUMNS, NAME_COLUMNS, Person, match, read_people
from grader.classroom.spreadsheet import Sheet, as_csv, fold, read_number
from grader.errors import UsageError
from grader.files import write_atomically
from grader.intake.hand_ins import HandIn
from grader.report.view import points
from grader.rubric.schema import Rubric

# How Canvas, Blackboard, Brightspace and Moodle head an assignment's column.
ASSIGNMENT = re.compile(
    r".*\(\d+\)|.*\[Total Pts.*|.*\|\d+|.* Points Grade.*|"
    r"Assignment: .*(?<!\(Feedback\))(?<!\(Letter\))(?<!\(Percentage\))|.* \(Real\)|"
    r"Grade|Bewertung|Note|Calificación|Score",
    re.I,
)
COMPUTED = re.compile(r"(Weighted )?Total \[|.* total \(Real\)", re.I)
# What the platforms put around an assignment's title.
TRIMMINGS = re.compile(r"^Assignment: | \((\d+|Real)\)$|( \[Total| Points Grade| ?\|\d).*", re.I)
MAXIMUM_IN_HEADER = re.compile(r"(?:Total Pts:|MaxPoints:)\D*(\d[\d.,]*)", re.I)


@dataclass(frozen=True)
class Gradebook:
    sheet: Sheet
    people: list[Person]
    column: int
    maximum: float | None

    def fill(
        self,
        hand_ins: list[HandIn],
        scores: dict[str, float | None],
        rubric: Rubric,
        cap: bool,
        target: Path,
    ) -> list[str]:
        """Write the filled copy, and return what the instructor should be told about it."""
        matched = match(self.people, hand_ins)
        maximum = self.maximum or rubric.max_score
        scale = maximum / rubric.max_score if rubric.max_score else 1
        by_line = {
            person.line: round(score * scale, 2)
            for person, hand_in in matched.items()
            if (score := scores[hand_in.id]) is not None
        }
        cells = [cell.strip() for _, row in self.sheet.rows for cell in row]
        decimal_comma = any(re.fullmatch(r"\d+,\d{1,2}", cell) for cell in cells)
        rows = [self.sheet.header]
        replaced = 0
        for line, row in self.sheet.rows:
            rows.append(list(row))
            if line in by_line:
                cell = points(min(by_line[line], maximum) if cap else by_line[line])
                rows[-1][self.column] = cell.replace(".", ",") if decimal_comma else cell
                before = row[self.column].strip()
                replaced += before not in ("", "-") and read_number(before) != float(cell)
        is_blackboard = "|" in self.sheet.header[self.column]
        write_atomically(
            target,
            "\ufeff" * self.sheet.has_bom
            + as_csv(rows, self.sheet.delimiter, quote_all=is_blackboard),
        )

        notes = [
            f"Gradebook: {target}, with {len(by_line)} of {len(self.people)} rows filled in under "
            f"'{self.sheet.header[self.column].strip()}'."
        ]
        if not self.maximum:
            notes.append(f"  It gives no maximum, so the rubric's {points(maximum)} was assumed.")
        if scale != 1:
            notes.append(
                f"  Scores were scaled from the rubric's {points(rubric.max_score)} points to the "
                f"gradebook's {points(maximum)}."
            )
        if over := sum(score > maximum for score in by_line.values()):
            notes.append(
                f"  {over} capped at the maximum of {points(maximum)}; --no-cap keeps extra credit."
                if cap
                else f"  {over} above the maximum of {points(maximum)}, which Moodle refuses."
            )
        if replaced:
            notes.append(f"  {replaced} replaced another grade that was already there.")
        if ungraded := [each.id for each in hand_ins if scores[each.id] is None]:
            notes.append(f"  Not graded, so left as they were: {', '.join(ungraded)}")
        settled = {*ungraded, *(hand_in.id for hand_in in matched.values())}
        if strays := [hand_in.id for hand_in in hand_ins if hand_in.id not in settled]:
            notes.append(f"  No single row fits these, so enter them by hand: {', '.join(strays)}")
        return notes


def read_gradebook(path: Path, column: str | None, rubric: Rubric) -> Gradebook:
    sheet, people = read_people(path)
    at = _find_column(sheet, column, rubric.title)
    return Gradebook(sheet, people, at, _maximum(sheet, at))


def _find_column(sheet: Sheet, wanted: str | None, title: str) -> int:
    header = [name.strip() for name in sheet.header]
    assignments = [
        at
        for at, name in enumerate(header)
        if ASSIGNMENT.fullmatch(name) and not COMPUTED.match(name)
    ]
    if wanted:
        free = [at for at, name in enumerate(header) if fold(name) not in ID_COLUMNS + NAME_COLUMNS]
        tries = product((True, False), (assignments, free))
        found = next(filter(None, (_titled(header, at, wanted, whole) for whole, at in tries)), [])
    elif len(assignments) == 1:
        found = assignments
    else:
        found = _titled(header, assignments, title)
    if len(found) != 1:
        choices = ", ".join(repr(header[at]) for at in found or assignments or range(len(header)))
        raise UsageError(
            f"Say which column of {sheet.path} to fill, with --column. It has {choices}."
        )
    return found[0]


def _titled(header: list[str], columns: list[int], title: str, whole: bool = False) -> list[int]:
    """The columns with this title, or with its words in theirs: `Step 1` is not in `Step 10`."""

    def words(text: str) -> str:
        return " ".join(["", *map(fold, re.findall(r"[^\W_]+", text)), ""])

    if whole:
        return [
            at
            for at in columns
            if fold(title) in (fold(header[at]), fold(TRIMMINGS.sub("", header[at])))
        ]
    return [at for at in columns if words(title) in words(header[at])]


def _maximum(sheet: Sheet, column: int) -> float | None:
    written = _written_maximum(sheet, column).strip()
    # No platform writes three decimals, so these are thousands.
    maximum = read_number(re.sub(r"(?<=\d)[.,\s](?=\d{3}(?!\d))", "", written))
    if written and (maximum is None or maximum < 0):
        raise UsageError(
            f"{sheet.path}: the maximum of '{sheet.header[column].strip()}' is '{written}', "
            "which is not a number of points."
        )
    return maximum


def _written_maximum(sheet: Sheet, column: int) -> str:
    if in_header := MAXIMUM_IN_HEADER.search(sheet.header[column]):
        return in_header[1]
    beside = sheet.column(
        "maximumgrade", "maxpoints", "bestwertung", "notemaximale", "calificacionmaxima"
    )
    for _, row in sheet.rows:
        if "pointspossible" in map(fold, row):
            return row[column]
        if beside is not None and row[beside].strip():
            return row[beside]
    return ""
