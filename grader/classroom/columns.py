"""Which column of a platform's gradebook is the assignment's, and what numbers it takes."""

import re

from grader.classroom.roster import ID_COLUMNS, NAME_COLUMNS
from grader.classroom.spreadsheet import HEADER_WITHIN, Sheet, fold, read_number
from grader.errors import UsageError

# How Canvas, Blackboard, Brightspace and Moodle head an assignment's column.
ASSIGNMENT = re.compile(
    r".*\(\d+\)|.*\[Total Pts.*|.*\|\d+|.* Points Grade.*|"
    r"Assignment: .*(?<!\(Feedback\))(?<!\(Letter\))(?<!\(Percentage\))|.* \(Real\)|"
    r"Grade|Bewertung|Note|Calificación|Score",
    re.I,
)
COMPUTED = re.compile(r"(Weighted )?Total \[|.*\[Total Pts: up to|.* total \(Real\)", re.I)
# What the platforms put around an assignment's title.
TRIMMINGS = re.compile(r"^Assignment: | \((\d+|Real)\)$|( \[Total| Points Grade| ?\|\d).*", re.I)
MAXIMUM_IN_HEADER = re.compile(r"(?:Total Pts:|MaxPoints:)\D*(\d[\d.,]*)", re.I)
MAXIMUM_COLUMNS = ("maximumgrade", "maxpoints", "bestwertung", "notemaximale", "calificacionmaxima")
SCALE_COLUMNS = ("scale", "skala", "bareme", "escala")
BLACKBOARD_DISPLAY = re.compile(r"\[Total Pts:.*\d\s+([^\d\]]+)\]", re.I)


def find_column(sheet: Sheet, wanted: str | None, title: str) -> int:
    header = [name.strip() for name in sheet.header]
    assignments = [
        at
        for at, name in enumerate(header)
        if ASSIGNMENT.fullmatch(name) and not COMPUTED.match(name)
    ]
    if wanted:
        free = [at for at, name in enumerate(header) if fold(name) not in ID_COLUMNS + NAME_COLUMNS]
        found = (
            _titled(header, assignments, wanted)
            or _titled(header, free, wanted)
            or _with_words(header, assignments, wanted)
            or _with_words(header, free, wanted)
        )
    elif len(assignments) == 1:
        found = assignments
    else:
        found = _with_words(header, assignments, title)
    if len(found) != 1:
        choices = ", ".join(repr(header[at]) for at in found or assignments or range(len(header)))
        raise UsageError(
            f"Say which column of {sheet.path} to fill, with --column. It has {choices}."
        )
    return found[0]


def _titled(header: list[str], columns: list[int], title: str) -> list[int]:
    def titles(name: str) -> tuple[str, str]:
        return fold(name), fold(TRIMMINGS.sub("", name))

    return [at for at in columns if fold(title) in titles(header[at])]


def _with_words(header: list[str], columns: list[int], title: str) -> list[int]:
    """The columns that have the title's words in theirs: `Step 1` is not in `Step 10`."""

    def words(text: str) -> str:
        return " ".join(["", *map(fold, re.findall(r"[^\W_]+", text)), ""])

    return [at for at in columns if words(title) in words(header[at])]


def decimal_mark(sheet: Sheet, column: int) -> str:
    """As the columns of points show it, since `1,2` elsewhere may be two sections. Or nothing."""
    of_points = [
        at
        for at, name in enumerate(sheet.header)
        if at == column
        or ASSIGNMENT.fullmatch(name.strip())
        or fold(name) in MAXIMUM_COLUMNS
        or re.search(r"\b(score|points)$", name, re.I)
    ]
    maximum = _written_maximum(sheet, column)
    cells = [maximum, *(row[at] for _, row in sheet.rows for at in of_points)]
    numbers = (re.fullmatch(r"\s*\d+(?:.\d{3})?([.,])(\d\d?|\d{4,})\s*", cell) for cell in cells)
    unsure = "," if sheet.delimiter == ";" and "," in maximum else ""
    return next((number[1] for number in numbers if number), unsure)


def maximum_of(sheet: Sheet, column: int, mark: str) -> float | None:
    title = sheet.header[column].strip()
    display = BLACKBOARD_DISPLAY.search(title)
    if display and fold(display[1]) == "percentage":
        return 100
    in_letters = display and fold(display[1]) in ("letter", "text", "completeincomplete")
    if in_letters or sheet.column(*SCALE_COLUMNS) is not None:
        raise UsageError(
            f"{sheet.path}: '{title}' takes the words of a scale, not points. Set the assignment "
            "to be graded in points, and export it again."
        )
    written = digits = "".join(_written_maximum(sheet, column).split())
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}([.,]\d+)?", written):
        likely = mark or ("," if sheet.delimiter == ";" and not display else ".")
        if not (grouped[2] or mark or display or grouped[1] == likely):
            raise UsageError(
                f"{sheet.path}: the maximum of '{title}' is '{written}', which may or may not be "
                "thousands. Write it without the separator, or with two decimals."
            )
        if grouped[2] or grouped[1] != likely:
            digits = written.replace(grouped[1], "", 1)
    maximum = read_number(digits)
    if written and (maximum is None or maximum < 0):
        raise UsageError(
            f"{sheet.path}: the maximum of '{title}' is '{written[:40]}', which is not a number "
            "of points."
        )
    return maximum


def _written_maximum(sheet: Sheet, column: int) -> str:
    if in_header := MAXIMUM_IN_HEADER.search(sheet.header[column]):
        return in_header[1]
    beside = sheet.column(*MAXIMUM_COLUMNS)
    for _, row in sheet.rows[:HEADER_WITHIN]:
        if "pointspossible" in map(fold, row):
            return row[column]
        if beside is not None and row[beside].strip():
            return row[beside]
    return ""
