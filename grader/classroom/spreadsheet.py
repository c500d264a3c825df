"""CSV files as spreadsheets save them, and as they are safe to open."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.errors import UsageError
from grader.files import decode, printable

MAX_BYTES = 20_000_000
BOM = "\ufeff"
HEADER_WITHIN = 20  # rows
# Letters whose accent Unicode does not take apart. templates/index.js has the same.
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)

csv.field_size_limit(MAX_BYTES)


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line, and at least as wide as the header
    delimiter: str
    has_bom: bool

    def column(self, *names: str) -> int | None:
        folded = [fold(name) for name in self.header]
        return next((folded.index(name) for name in names if name in folded), None)

    def surplus(self, row: list[str]) -> list[str]:
        """The cells that lie beyond the header."""
        return [cell for cell in row[len(self.header) :] if cell.strip()]

    def too_many_cells(self, line: int) -> UsageError:
        return self.error(
            line,
            "This row has more cells than the header. Put quotes around a cell that holds "
            f"'{self.delimiter}'.",
        )

    def error(self, line: int, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {line}: {problem}")


def fold(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    plain = unicodedata.normalize("NFKD", text).casefold().translate(PLAIN_LETTERS)
    return "".join(filter(str.isalnum, plain))


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def read_sheet(path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> Sheet:
    """The delimiter is whichever gives a header. Title rows and empty rows are passed over."""
    data = read_file(path)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UsageError(f"{path} is a workbook. Save it as CSV.")
    text = decode(data).rstrip("\x1a")
    sheets = []
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        first = enumerate(row for _, row in rows[:HEADER_WITHIN])
        headers = [(at, row) for at, row in first if is_header(set(map(fold, row)))]
        if not headers:
            continue
        at, header = max(headers, key=lambda each: sum(map(bool, each[1])))
        body = [
            (line, row + [""] * (len(header) - len(row)))
            for line, row in rows[at + 1 :]
            if row != header
        ]
        sheets.append(Sheet(path, header, body, delimiter, data.startswith(BOM.encode())))
    if not sheets:
        raise UsageError(f"{path} has no header row with {wanted}.")
    sheet = max(sheets, key=lambda sheet: len(sheet.header))
    _refuse_open_quote(sheet, text)
    return sheet


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Those that are not empty, each with its line."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        return [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    except csv.Error:
        return []


def _refuse_open_quote(sheet: Sheet, text: str) -> None:
    """It would take every row after it for one cell."""
    reader = csv.reader(
        io.StringIO(f"{text}\nend", newline=""), delimiter=sheet.delimiter, skipinitialspace=True
    )
    rows = [(0, [""]), *((reader.line_num, row) for row in reader)]
    if rows[-1][1] != ["end"]:
        raise sheet.error(rows[-2][0] + 1, "A quote is opened here and never closed.")


def read_number(text: str) -> float | None:
    """Points, with a decimal point or a decimal comma. None if that is not what this is."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("'")
    is_number = re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)", text)
    return float(text.replace(",", ".")) if is_number else None


def as_csv(rows: Iterable[Sequence[str]], delimiter: str = ",", quote_all: bool = False) -> str:
    buffer = io.StringIO()
    csv.writer(
        buffer, delimiter=delimiter, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    ).writerows(rows)
    return buffer.getvalue()


def safe_csv(rows: Iterable[Sequence[str]]) -> str:
    """No cell is taken for a formula, and the BOM makes Excel read it as UTF-8."""
    # Excel splits at semicolons in many countries, which would start a new cell mid-text.
    formula = re.compile(r"(^|[;\t])(\s*[=+\-@])")
    return BOM + as_csv([formula.sub(r"\1'\2", printable(cell)) for cell in row] for row in rows)


def unguarded(cell: str) -> str:
    """A cell as it was before `safe_csv`."""
    return re.sub(r"(^|[;\t])'(\s*[=+\-@])", r"\1\2", cell)
