"""What each `grade-admin` subcommand does."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from textwrap import indent

from grader.checks import Work
from grader.commands.api import grade
from grader.commands.console import say
from grader.corpus import fetch_corpus
from grader.errors import UsageError
from grader.files import decode, write_atomically
from grader.judge.expected import (
    as_yaml,
    changes,
    checkpoints,
    compute_expected,
    is_ours,
    read_expected,
)
from grader.judge.loading import load_assignment
from grader.judge.soundness import weaknesses
from grader.pipeline import corpus_for
from grader.platforms.bundle import build_bundle, is_bundle
from grader.platforms.gradescope import settings_advice
from grader.records.result import Result
from grader.report.pages import Pages
from grader.report.phrases import points
from grader.rubric.loading import (
    BUILT_IN,
    load_rubric,
    message_files,
    rubric_schema,
    standalone_yaml,
)
from grader.rubric.schema import Rubric

SOUND = "Every named mistake can be told from the right answer. The rubric is sound."


def fetch(name: str | None, url: str | None) -> None:
    say(f"Verified, and saved as {fetch_corpus(load_rubric(name).text, url)}")


def init(folder: Path, name: str | None) -> None:
    rubric = load_rubric(name)
    copies = {folder / "rubric.yaml": _movable(rubric)}
    if own := rubric.reference_file:
        copies[folder / own.name] = own.read_bytes()
    for templates in reversed(Pages(rubric).folders):
        for path in sorted(templates.glob("*")):
            if path.suffix in (".j2", ".css", ".js"):
                copies[folder / "templates" / path.name] = path.read_bytes()
    _refuse_existing(copies)
    for path, content in copies.items():
        write_atomically(path, content)
    say(
        f"Wrote {folder / 'rubric.yaml'} and {folder / 'templates'}. Grade with --rubric "
        f"{folder / 'rubric.yaml'}"
    )


def _movable(rubric: Rubric) -> bytes:
    """The file itself keeps its comments, but only one that stands alone can be moved."""
    own = rubric.reference_file
    if len(rubric.files) > 1 or (own and own.name != rubric.reference):
        return standalone_yaml(rubric).encode()
    if rubric.path.parent != BUILT_IN:
        return rubric.path.read_bytes()
    sentences = "\n".join(path.read_text("utf-8") for path in message_files())
    return rubric.path.read_bytes() + f"\nmessages:\n{indent(sentences, '  ')}".encode()


def check(notebook: Path, name: str | None, text_file: Path | None, trust: bool) -> int:
    rubric = load_rubric(name)
    corpus = corpus_for(rubric, text_file, [notebook, *_text_folders(rubric)])
    faults = weaknesses(rubric, load_assignment(rubric), Work(corpus.text))
    with tempfile.TemporaryDirectory() as scratch:
        text, empty = Path(scratch, "text"), Path(scratch, "empty.ipynb")
        text.write_bytes(corpus.text.encode())
        empty.write_text('{"cells": []}')
        solution, nothing = (
            grade(path, corpus=text, rubric=rubric.path, trust=trust) for path in (notebook, empty)
        )
    remarks = [f"Note: {each.title or 'Not graded'}. {each.message}" for each in solution.problems]
    for each in solution.checks:
        if each.question:
            remarks.append(f"Note: {each.id}: a person marks this, so it is not in the scores.")
        elif each.extra_credit and each.status == "missing":
            remarks.append(f"Note: {each.id}: the solution leaves out this extra credit.")
        elif each.lost and each.feedback:
            faults.append(f"{each.id}: the solution loses points. {each.feedback.title}.")
    if nothing.score != 0:
        faults.append(f"An empty notebook gets {points(nothing.score) or 'no score'}, not 0.")
    sound = not faults and solution.score is not None
    best, worst = (points(each.score) or "no score" for each in (solution, nothing))
    most = points(rubric.max_score)
    scores = f"The solution gets {best} of {most}, and an empty notebook {worst}."
    verdict = SOUND if sound else "The rubric is not sound."
    say("\n".join([scores, *remarks, *faults, verdict]))
    return int(not sound)


def reference(name: str | None, text_file: Path | None, only_check: bool, out: Path | None) -> int:
    rubric = load_rubric(name)
    corpus = corpus_for(rubric, text_file, _text_folders(rubric))
    assignment, work = load_assignment(rubric), Work(corpus.text)
    _warn(weaknesses(rubric, assignment, work))
    values = compute_expected(rubric, assignment, work, corpus)
    table = Pages(rubric).render(
        "checkpoints.md.j2", checkpoints=checkpoints(rubric, assignment, work)
    )
    # The built-in rubrics are your own only at the top of their checkout.
    own = rubric.path.parent != BUILT_IN or Path.cwd() == BUILT_IN.parent
    folder = out or (rubric.path.parent if own else Path())
    values_path = folder / f"{rubric.path.stem}.expected.yaml"
    table_path = folder / f"{rubric.path.stem}.checkpoints.md"
    # The table has no mark of its own: it is ours if the values beside it are.
    if not (only_check or is_ours(values_path)):
        _refuse_existing([values_path, table_path])
    changed = changes(read_expected(values_path), values)
    if not table_path.is_file() or decode(table_path.read_bytes()).split() != table.split():
        changed.append(f"{table_path}: the table is different")
    if only_check:
        state = "stale. Run this without --check" if changed else "up to date"
        say("\n".join([*changed, f"{values_path} is {state}."]))
        return int(bool(changed))
    write_atomically(values_path, as_yaml(values))
    write_atomically(table_path, table)
    say("\n".join([*(changed or ["No value changed."]), f"Wrote {values_path} and {table_path}"]))
    return 0


def gradescope(name: str | None, text_file: Path | None, out: Path, minutes: int) -> None:
    if not is_bundle(out):
        _refuse_existing([out])
    rubric = load_rubric(name)
    assignment = load_assignment(rubric)  # a wrong rubric should fail here, not for every student
    corpus = corpus_for(rubric, text_file, _text_folders(rubric))
    _warn(weaknesses(rubric, assignment, Work(corpus.text)))
    write_atomically(out, build_bundle(rubric, corpus, minutes))
    text = "the stand-in text" if corpus.stand_in else f"a text of {len(corpus.text):,} characters"
    most, gigabytes = settings_advice(rubric)
    say(
        f"Wrote {out}, with {text}. On Gradescope, set {points(most)} points, "
        f"{gigabytes} GB of memory and {minutes} minutes."
    )


def schema(of: str) -> None:
    content = rubric_schema() if of == "rubric" else Result.model_json_schema(mode="serialization")
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    with suppress(BrokenPipeError):  # not `say`, whose guard for CI would spoil the JSON
        print(json.dumps(dialect | content, indent=2), flush=True)


def _refuse_existing(paths: Iterable[Path]) -> None:
    for path in filter(os.path.lexists, paths):
        raise UsageError(
            f"{path} already exists. Move it, or write elsewhere. Nothing was written."
        )


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}", sys.stderr)


def _text_folders(rubric: Rubric) -> list[Path]:
    return [Path(), rubric.path.parent]
