"""The instructor's last word: points and a comment for one student's check, or for their total."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.roster import Person, id_key, name_keys
from grader.classroom.spreadsheet import fold, read_number, read_sheet
from grader.errors import UsageError, did_you_mean
from grader.files import one_line, write_atomically
from grader.intake.hand_ins import HandIn
from grader.records.result import Adjustment, Result
from grader.report.scoring import total
from grader.rubric.schema import Rubric

TOTAL = "total"
COLUMNS = ("student", "check", "points")


@dataclass(frozen=True)
class Override:
    points: float
    comment: str


Overrides = dict[str, dict[str, Override]]  # by submission id, then by check id or "total"


def overrides_file(given: Path | None, out: Path) -> Path | None:
    """The given file, else the one last given for this folder, else `overrides.csv` in it."""
    pointer, usual = out / ".overrides", out / "overrides.csv"
    if given:
        return given
    if pointer.is_file():
        remembered = out / pointer.read_text(encoding="utf-8")
        if not remembered.is_file():
            raise UsageError(
                f"The last run used the overrides in {remembered}, which is gone. Name the file "
                f"with --overrides, or delete {pointer} to go without."
            )
        return remembered
    return usual if usual.is_file() else None


def remember(path: Path, out: Path) -> None:
    inside = path.resolve().is_relative_to(out.resolve())
    write_atomically(
        out / ".overrides",
        str(path.resolve().relative_to(out.resolve()) if inside else path.resolve()),
    )


def read_overrides(
    path: Path,
    hand_ins: list[HandIn],
    roster: dict[Person, HandIn],
    rubric: Rubric,
    whole_class: bool,
) -> Overrides:
    """In a regrade of one file, the rows for the rest of the class are passed over."""
    sheet = read_sheet(
        path,
        lambda header: header >= set(COLUMNS),
        "the columns student, check, points and comment",
    )
    by_id, by_name = _index(hand_ins, roster)
    checks = {fold(check.title): id_ for id_, check in rubric.checks.items()}
    checks |= {fold(id_): id_ for id_ in (*rubric.checks, TOTAL)}
    overrides: Overrides = defaultdict(dict)
    comment_at = sheet.column("comment", "comments", "feedback", "note", "notes", "reason")
    for line, row in sheet.rows:
        student, check, written = (row[sheet.column(name) or 0].strip() for name in COLUMNS)
        owners = (
            {each.id for each in hand_ins if each.id == student}
            or by_id.get(id_key(student))
            or {id_ for key in name_keys(student) for id_ in by_name.get(key, ())}
        )
        if not owners and not whole_class:
            continue
        if not owners:
            raise sheet.error(
                line,
                "No submission is by "
                f"'{student}'.{did_you_mean(student, [each.id for each in hand_ins])}",
            )
        if len(owners) > 1:
            raise sheet.error(
                line,
                f"'{student}' could be any of {', '.join(sorted(owners))}. Use one of these ids.",
            )
        if not (check_id := checks.get(fold(check))):
            raise sheet.error(
                line, f"There is no check '{check}'.{did_you_mean(check, [*rubric.checks, TOTAL])}"
            )
        extra = [cell for cell in row[len(sheet.header) :] if cell.strip()]
        after = "".join(row[(sheet.column("points") or 0) + 1 :][:1]).strip()
        if sheet.delimiter == "," and written.isdecimal() and after.isdecimal():
            raise sheet.error(
                line, f"If {written},{after} is one number, write it as {written}.{after}."
            )
        if extra and comment_at != len(sheet.header) - 1:
            raise sheet.too_many_cells(line)
        most = sum(each.points for id_, each in rubric.checks.items() if check_id in (id_, TOTAL))
        # With a sign it was meant as a change, not as a score.
        points = None if written.startswith(("+", "-")) else read_number(written)
        if points is None or not 0 <= points <= most:
            raise sheet.error(
                line,
                f"The points for {check_id} are the new score, a number from 0 to {most:g}, not "
                f"'{written}'.",
            )
        if check_id in (own := overrides[owners.copy().pop()]):
            raise sheet.error(line, f"'{student}' already has an override for {check_id}.")
        comment = (
            "" if comment_at is None else f"{sheet.delimiter} ".join([row[comment_at], *extra])
        )
        own[check_id] = Override(points, one_line(comment))
    return dict(overrides)


def _index(
    hand_ins: list[HandIn], roster: dict[Person, HandIn]
) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    by_id, by_name = defaultdict(set), defaultdict(set)
    known = [(student, hand_in) for hand_in in hand_ins for student in hand_in.students]
    for student, hand_in in [
        *known,
        *((person.student, hand_in) for person, hand_in in roster.items()),
    ]:
        for id_ in student.ids:
            by_id[id_key(id_)].add(hand_in.id)
            by_id[id_key(id_).removeprefix("participant ")].add(hand_in.id)
        for key in name_keys(student.name):
            by_name[key].add(hand_in.id)
    for hand_in in hand_ins:
        by_id[id_key(hand_in.id)].add(hand_in.id)
        by_name[fold(hand_in.id)].add(hand_in.id)
    return by_id, by_name


def apply_overrides(result: Result, overrides: dict[str, Override]) -> Result:
    checks = tuple(
        check.model_copy(
            update={
                "score": change.points,
                "override": Adjustment(
                    before=check.score, after=change.points, comment=change.comment
                ),
            }
        )
        if (change := overrides.get(check.id))
        else check
        for check in result.checks
    )
    result = result.model_copy(
        update={"checks": checks, "score": total(checks) if checks else result.score}
    )
    # Where nothing could be graded, the checks that the instructor scored are the whole score.
    changes = (
        [overrides[TOTAL]] if TOTAL in overrides else [] if checks else list(overrides.values())
    )
    if not changes:
        return result
    comment = " ".join(["Set by your instructor.", *(change.comment for change in changes)]).strip()
    adjustment = Adjustment(
        before=result.score, after=sum(change.points for change in changes), comment=comment
    )
    return result.model_copy(
        update={"score": adjustment.after, "adjustments": (*result.adjustments, adjustment)}
    )
