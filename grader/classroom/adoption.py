"""All about an output folder that 0.1.1 wrote, which kept results but no notebooks."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from grader.classroom.class_files import GRADES, INPUTS
from grader.classroom.own_files import our_result
from grader.classroom.record import ClassRecord, Copy, Graded, Settings, Store
from grader.classroom.rows import row_of
from grader.classroom.spreadsheet import read_sheet, safe_csv, unguarded
from grader.corpus import Corpus
from grader.errors import UsageError
from grader.intake.kept import Kept
from grader.records.result import Result
from grader.report.scoring import total
from grader.rubric.loading import load_rubric
from grader.rubric.schema import Criterion, Rubric


def adopt(store: Store, overrides_named: bool = False) -> ClassRecord | None:
    out = store.out
    paths = sorted(out.glob("*/result.json"), key=lambda path: -path.stat().st_mtime)
    results = {path.parent.name: each for path in paths if (each := our_result(path.parent))}
    if not results:
        return None
    grades, inputs = _table(out / "grades.csv", GRADES), _table(out / "inputs.csv", INPUTS)
    listed = {row[0] for row in grades}
    # Earlier commands left their results too. Those by the class's rubric and text belong to it.
    model = max(results.values(), key=lambda each: (bool(each.checks), each.submission in listed))
    # 0.1.1 gave `ada` the id `in-ada` once there was a second of that name, and left the first.
    renamed = {
        (id_[dash.end() :], results[id_].file)
        for id_ in listed & results.keys()
        for dash in re.finditer("-", id_)
    }
    files = defaultdict(list)
    for label, fate, id_, *_ in inputs:
        files[id_].append((label, fate))
    graded = {
        id_: _graded(each.replace(submission=id_), files[id_], store)
        for id_, each in sorted(results.items())
        if _are_of_one_class(each, model) and (id_ in listed or (id_, each.file) not in renamed)
    }
    settings = Settings(
        rubric=store.keep_rubric(_rubric_of(model)),
        roster=_roster(grades, results, store),
        overrides=_remembered_overrides(store),
    )
    has_overrides = bool(settings.overrides) or (out / "overrides.csv").is_file()
    decided = [id_ for id_ in graded if id_ in listed and row_of(results[id_]).overridden]
    if decided and not (has_overrides or overrides_named):
        raise UsageError(
            f"The grade of {decided[0]} in {out} has an override, but the folder does not say from "
            "which file. Copy its hidden files too, or give `grade` that file with --overrides."
        )
    has_students = any(each.hand_in.students for each in graded.values())
    return ClassRecord(
        settings=settings,
        is_class=len(grades) > 1 or has_overrides or has_students,
        graded=graded,
        ignored=tuple(label for label, _ in files[""]),
    )


def wrote_class_files(out: Path) -> bool:
    return bool(_table(out / "grades.csv", GRADES) or _table(out / "inputs.csv", INPUTS))


def was_graded_by(result: Result, rubric: Rubric, corpus: Corpus) -> bool:
    """As far as a result from 0.1.1 shows it."""
    same_points = not result.checks or _points_in(result) == points_of(rubric)
    return same_points and result.text_sha256 == corpus.sha256


def is_same_attempt(earlier: Graded, kept: Kept, new: Result, store: Store) -> bool:
    """0.1.1 kept no notebook to compare with, only its name and what was found in it."""

    def found(result: Result) -> object:
        return result.file, [check.id for check in result.checks if not check.lost]

    if earlier.hand_in.files:
        return False
    same_names = {label for label, _ in earlier.fates} == {each.label for each in kept.files}
    names_the_attempt = kept.platform in ("canvas", "blackboard", "brightspace")
    return (same_names and names_the_attempt) or found(store.result(earlier)) == found(new)


def points_of(rubric: Rubric) -> list[tuple[str, float, bool]]:
    return [(id_, check.points, check.extra_credit) for id_, check in rubric.checks.items()]


def _points_in(result: Result) -> list[tuple[str, float, bool]]:
    return [(check.id, check.max_score, check.extra_credit) for check in result.checks]


def _are_of_one_class(result: Result, model: Result) -> bool:
    same_points = not result.checks or _points_in(result) == _points_in(model)
    return same_points and (result.title, result.text_sha256) == (model.title, model.text_sha256)


def _graded(result: Result, files: list[tuple[str, str]], store: Store) -> Graded:
    """`files` are its rows of inputs.csv: each one's label and fate."""
    fates = [(label, fate) for label, fate in files if fate != "superseded"]
    fates = fates or [(result.file, "graded" if result.checks else "unreadable")]
    hand_in = Kept(
        id=result.submission,
        label=fates[0][0],
        students=result.students,
        late=result.late,
        superseded=tuple(label for label, fate in files if fate == "superseded"),
    )
    stored = store.keep_result(_as_computed(result))
    return Graded(hand_in=hand_in, result=stored, fates=tuple(fates))


def _table(path: Path, header: tuple[str, ...]) -> list[list[str]]:
    with suppress(UsageError):
        sheet = read_sheet(path, lambda found: "submission" in found, "")
        if tuple(sheet.header[: len(header)]) == header:
            return [[*map(unguarded, row)] for _, row in sheet.rows]
    return []


def _as_computed(result: Result) -> Result:
    """Without its overrides, which are read again from their file."""
    checks = tuple(
        check.replace(score=check.override.before, override=None) if check.override else check
        for check in result.checks
    )
    score = total(checks) if checks else None
    return result.replace(checks=checks, score=score, adjustments=())


def _rubric_of(result: Result) -> Rubric:
    """Enough of it to show and to override the results."""
    rubric = load_rubric()
    checks = {
        check.id: Criterion(
            title=check.title,
            points=check.max_score,
            task=check.task,
            extra_credit=check.extra_credit,
            next_step="-",
        )
        for check in result.checks
    }
    return rubric.replace(title=result.title, checks=checks or rubric.checks)


def _roster(grades: list[list[str]], results: dict[str, Result], store: Store) -> Copy | None:
    """Only `grades.csv` still has the roster's names, and those who handed in nothing."""
    own = {student.name for each in results.values() for student in each.students} | set(results)
    if all(row[0] and row[1] in own for row in grades):
        return None
    rows = [("name", "id", "submission"), *((row[1], row[2], row[0]) for row in grades)]
    return store.keep(safe_csv(rows).encode())


def _remembered_overrides(store: Store) -> tuple[Copy, ...]:
    pointer = store.out / ".overrides"
    name = pointer.read_text(encoding="utf-8") if pointer.is_file() else "overrides.csv"
    if name == "overrides.csv":
        return ()
    if not (store.out / name).is_file():
        raise UsageError(
            f"The last run used the overrides in {store.out / name}, which is gone. Put the file "
            f"back, or delete {pointer} to go without."
        )
    return (store.keep((store.out / name).read_bytes(), store.out / name),)
