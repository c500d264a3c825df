"""The instructor's last word, as rows of a CSV: points or a comment, for a check or the total."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from grader.classroom.roll import Roll
from grader.classroom.spreadsheet import (
    BOM,
    Sheet,
    fold,
    read_number,
    read_sheet,
    safe_csv,
    unguarded,
)
from grader.errors import UsageError, did_you_mean
from grader.files import one_line
from grader.rubric.schema import TOTAL, Rubric

COLUMNS = ("student", "check", "points", "comment", "reviewer", "time", "attempt")
COMMENT_COLUMNS = ("comment", "comments", "feedback", "note", "notes", "reason")
HEADER = safe_csv([COLUMNS])
LONGEST_COMMENT = 10_000


@dataclass(frozen=True)
class Decision:
    student: str
    check: str  # its id, or TOTAL
    points: float | None = None  # None leaves the computed points
    comment: str = ""
    reviewer: str = ""
    time: datetime | None = None
    attempt: int | None = None  # from 1; 0 where nothing was handed in


def most_points(rubric: Rubric, check: str) -> float:
    counted = [each for id_, each in rubric.checks.items() if check in (id_, TOTAL)]
    return round(sum(each.points for each in counted), 4)


def read_points(written: str) -> float | None:
    """With a sign it was meant as a change, not as a score."""
    return None if written.startswith(("+", "-")) else read_number(written)


def checked(decision: Decision, roll: Roll) -> Decision:
    """With the ids of its submission and its check, however they were named."""
    student, checks = decision.student, roll.rubric.checks
    owners = roll.owners(student)
    if not owners:
        hint = did_you_mean(student, [*roll.record.present, *roll.empty])
        raise UsageError(f"No submission is by '{student}'.{hint}")
    if len(owners) > 1:
        raise UsageError(
            f"'{student}' could be any of {', '.join(sorted(owners))}. Use one of these ids."
        )
    check = decision.check
    if check != TOTAL and check not in checks:
        names = {fold(each.title): id_ for id_, each in checks.items()}
        names |= {fold(id_): id_ for id_ in (*checks, TOTAL)}
        if not (check := names.get(fold(check), "")):
            hint = did_you_mean(decision.check, [*checks, TOTAL])
            raise UsageError(f"There is no check '{decision.check}'.{hint}")
    if check == TOTAL and TOTAL in checks:
        raise UsageError(
            f"'{TOTAL}' is the whole score, but the rubric also has a check of that name. Give "
            "that check another id."
        )
    most = most_points(roll.rubric, check)
    if decision.points is not None and not 0 <= decision.points <= most:
        raise UsageError(f"The points for {check} are the new score, a number from 0 to {most:g}.")
    if len(decision.comment) > LONGEST_COMMENT:
        raise UsageError(f"The comment is over the limit of {LONGEST_COMMENT:,} characters.")
    return replace(
        decision,
        student=min(owners),
        check=check,
        comment=one_line(decision.comment),
        reviewer=one_line(decision.reviewer),
    )


def read_decisions(path: Path, roll: Roll, strict: bool = True) -> list[tuple[str, Decision]]:
    """Each with the student as the row names them. Unless `strict`, a wrong row is passed over."""
    sheet = read_sheet(
        path,
        lambda header: header >= set(COLUMNS[:3]),
        "the columns student, check, points and comment",
    )
    columns = {name: sheet.column(name) for name in COLUMNS}
    columns["comment"] = sheet.column(*COMMENT_COLUMNS)
    comment_is_last = columns["comment"] == len(sheet.header) - 1  # so it needs no quotes
    found = []
    for line, row in sheet.rows:
        if sheet.surplus(row) and not comment_is_last:
            raise sheet.too_many_cells(line)
        try:
            written = _decision(row, sheet, columns)
            found.append((written.student, checked(written, roll)))
        except UsageError as wrong:
            if strict:
                raise sheet.error(line, str(wrong)) from None
    return found


def as_rows(decisions: Iterable[Decision]) -> str:
    """To follow HEADER."""
    rows = [
        [
            each.student,
            each.check,
            "" if each.points is None else f"{each.points:.4f}".rstrip("0").rstrip("."),
            each.comment,
            each.reviewer,
            each.time.isoformat(timespec="seconds") if each.time else "",
            "" if each.attempt is None else str(each.attempt),
        ]
        for each in decisions
    ]
    return safe_csv(rows).removeprefix(BOM)


def _decision(row: list[str], sheet: Sheet, columns: dict[str, int | None]) -> Decision:
    cells = {name: "" if at is None else unguarded(row[at]).strip() for name, at in columns.items()}
    written, time = cells["points"], None
    with suppress(ValueError):  # a spreadsheet may have rewritten it, and no grade depends on it
        time = datetime.fromisoformat(cells["time"])
    after = "".join(row[(columns["points"] or 0) + 1 :][:1]).strip()
    is_split = sheet.delimiter == "," and written.isdecimal() and after.isdecimal()
    if is_split and not time:
        raise UsageError(f"If {written},{after} is one number, write it as {written}.{after}.")
    points = read_points(written)
    if points is None and (written or not (cells["comment"] or cells["attempt"])):
        points = math.nan  # which `checked` refuses
    attempt = read_number(cells["attempt"])
    if cells["attempt"] and not (attempt is not None and attempt >= 0 and attempt.is_integer()):
        raise UsageError(f"The attempt is a number such as 1 or 2, not '{cells['attempt'][:40]}'.")
    return Decision(
        cells["student"],
        cells["check"],
        points,
        f"{sheet.delimiter} ".join([cells["comment"], *sheet.surplus(row)]),
        cells["reviewer"],
        time,
        None if attempt is None else int(attempt),
    )
