"""Refuses, before anything is graded, whatever would overwrite a file of the user's."""

import os
import re
from collections.abc import Iterator, Set
from pathlib import Path

from grader.classroom.adoption import wrote_class_files
from grader.classroom.ledger import OVERRIDES
from grader.classroom.options import Options
from grader.classroom.own_files import ClassFiles, foreign_reports
from grader.classroom.record import ClassRecord, Store
from grader.errors import UsageError
from grader.intake.entries import OUTPUT

JUNIT = re.compile(rb"\W*(\?xml[^>]*>\s*<)?testsuites?\b")
ANY_TEXT = (".md", ".markdown", ".log")
ONLY_OURS = ("", ".txt")  # as a roster or the course text may be called
NEVER_A_REPORT = (".ipynb", ".py", ".zip")


def refuse_inputs_among_outputs(options: Options) -> None:
    out = options.out.resolve()
    if any(path.resolve() == out for path in options.paths):
        raise UsageError(
            "--out must be another folder than the one that is graded. To grade its class "
            "again, name no PATH."
        )
    for path in filter(None, (options.roster, options.gradebook, *options.overrides)):
        if _is_output(path, out):
            raise UsageError(
                f"{path} is a file that `grade` writes. Give yours another name or place."
            )


def refuse_as_junit(path: Path, options: Options) -> None:
    """`--junit *.ipynb` gives it the first notebook. Only earlier JUnit XML is replaced."""
    start = _start(path)
    is_other = not JUNIT.match(start) if start else path.suffix.lower() in NEVER_A_REPORT
    if is_other or _is_taken(path, options) or (path.exists() and not path.is_file()):
        raise UsageError(
            f"--junit would write over {path}, which is not a JUnit report. Name a new file, as "
            "in --junit report.xml."
        )


def refuse_as_summary(path: Path, options: Options, junit: Path | None) -> None:
    """It is added to. GitHub's own has no suffix, and /dev/stdout may be a file."""
    start, suffix = _start(path), path.suffix.lower()
    is_for_it = str(path) in (os.environ.get("GITHUB_STEP_SUMMARY"), "/dev/stdout", "/dev/stderr")
    is_ours = suffix in ONLY_OURS and start.startswith(b"### ")
    is_markdown = is_for_it or is_ours or suffix in ANY_TEXT
    is_other = not is_markdown if start else suffix in NEVER_A_REPORT
    if is_other or _is_taken(path, options) or (junit and junit.resolve() == path.resolve()):
        raise UsageError(
            f"--summary would add to {path}, which is not for Markdown. Name another file, as in "
            "--summary summary.md."
        )


def _start(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1000)


def _is_taken(path: Path, options: Options) -> bool:
    named = (options.corpus, options.roster, options.gradebook, Path(options.rubric or ""))
    inputs = [*options.paths, *options.overrides, options.out / OVERRIDES, *filter(None, named)]
    is_input = path.resolve() in {each.resolve() for each in inputs}
    return is_input or path.is_dir() or _is_output(path, options.out)


def _is_output(path: Path, out: Path) -> bool:
    path, out = path.resolve(), out.resolve()
    within = path.relative_to(out).as_posix() if path.is_relative_to(out) else ""
    return bool(OUTPUT.fullmatch(within.lower()))


def refuse_foreign_files(
    record: ClassRecord, known: Set[str], has_class_files: bool, store: Store
) -> None:
    folders = [store.out / id_ for id_ in record.present.keys() - known]
    foreign = [path for folder in sorted(folders) for path in foreign_reports(folder)]
    if has_class_files:
        foreign += _foreign_class_files(record, store)
    if foreign:
        raise UsageError(
            f"{foreign[0]} was not written by `grade`, and would be replaced. Move it, or name "
            "another folder with --out."
        )


def _foreign_class_files(record: ClassRecord, store: Store) -> Iterator[Path]:
    """In a folder that has had class files, a strange one is set aside when its turn comes."""
    if ClassFiles(store).written or wrote_class_files(store.out):
        return
    names = ["grades.csv", "inputs.csv", "index.html"]
    if record.settings.gradebook:
        names.append("gradebook.csv")
    if any(each.hand_in.platform for each in record.graded.values()):
        names.append("feedback.zip")
    yield from (store.out / name for name in names if (store.out / name).exists())
