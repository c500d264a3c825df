"""What each `grade-admin` subcommand does."""

import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from grader.api import grade
from grader.checks import Work
from grader.commands.console import say
from grader.corpus import fetch_corpus
from grader.errors import UsageError
from grader.expected import as_yaml, changes, checkpoints, compute_expected, read_expected
from grader.files import write_atomically
from grader.judge.loading import load_assignment
from grader.pipeline import corpus_for
from grader.platforms.bundle import build_bundle
from grader.report.pages import BUILT_IN as TEMPLATES
from grader.report.pages import Pages
from grader.report.view import points
from grader.result import Result
from grader.rubric_file import BUILT_IN, load_rubric, rubric_schema, standalone_yaml
from grader.soundness import weaknesses


def fetch(options: Namespace) -> None:
    say(f"Verified, and saved as {fetch_corpus(load_rubric(options.rubric).text, options.url)}")


def init(options: Namespace) -> None:
    rubric, folder = load_rubric(options.rubric), options.folder
    copies = {
        folder / "rubric.yaml": rubric.path.read_bytes()
        if len(rubric.files) == 1
        else standalone_yaml(rubric).encode()
    }
    if rubric.reference_file:
        copies[folder / rubric.reference_file.name] = rubric.reference_file.read_bytes()
    copies |= {
        folder / "templates" / path.name: path.read_bytes()
        for path in sorted(TEMPLATES.iterdir())
        if path.suffix in (".j2", ".css", ".js")
    }
    if taken := [path for path in copies if path.exists()]:
        raise UsageError(f"{taken[0]} already exists. Nothing was written.")
    for path, content in copies.items():
        write_atomically(path, content)
    say(
        f"Wrote {folder / 'rubric.yaml'} and {folder / 'templates'}. Grade with --rubric "
        f"{folder / 'rubric.yaml'}"
    )


def check(options: Namespace) -> int:
    rubric = load_rubric(options.rubric)
    corpus = corpus_for(rubric, options.corpus, [options.solution])
    faults = list(dict.fromkeys(weaknesses(rubric, load_assignment(rubric), Work(corpus.text))))
    with tempfile.TemporaryDirectory() as scratch:
        text, empty = Path(scratch, "text"), Path(scratch, "empty.ipynb")
        text.write_bytes(corpus.text.encode())
        empty.write_text('{"cells": []}')
        solution, nothing = (
            grade(path, corpus=text, rubric=rubric.path, trust=options.trust)
            for path in (options.solution, empty)
        )
    faults += [
        f"The solution: {each.title or 'not graded'}: {each.message}"
        for each in solution.problems
        if not each.message.startswith("Training")
    ]
    faults += [
        f"{each.id}: the solution loses points. {each.feedback.title}."
        for each in solution.checks
        if each.lost and each.feedback
    ]
    if nothing.score != 0:
        faults.append(f"An empty notebook gets {points(nothing.score) or 'no score'}, not 0.")
    best, worst = (points(each.score) or "no score" for each in (solution, nothing))
    most = points(rubric.max_score)
    scores = f"The solution gets {best} of {most}, and an empty notebook {worst}."
    say(
        "\n".join(
            [
                scores,
                *faults,
                "The rubric is not sound."
                if faults
                else "Every named mistake can be told from the right answer. The rubric is sound.",
            ]
        )
    )
    return int(bool(faults))


def reference(options: Namespace) -> int:
    rubric = load_rubric(options.rubric)
    corpus = corpus_for(rubric, options.corpus, [Path()])
    assignment, work = load_assignment(rubric), Work(corpus.text)
    fresh = compute_expected(rubric, assignment, work, corpus)
    name = f"{rubric.path.stem}.expected.yaml"
    folder = options.out or rubric.path.parent
    if folder == BUILT_IN and (
        (Path() / name).exists() or not (options.check or Path.cwd() == BUILT_IN.parent)
    ):
        folder = Path()
    baseline = (
        folder / name if (folder / name).exists() or options.check else rubric.path.parent / name
    )
    changed = changes(read_expected(baseline), fresh)
    table = Pages(rubric).render(
        "checkpoints.md.j2", checkpoints=checkpoints(rubric, assignment, work)
    )
    table_path = folder / f"{rubric.path.stem}.checkpoints.md"
    for warning in dict.fromkeys(weaknesses(rubric, assignment, work)):
        say(f"Warning: {warning}", sys.stderr)
    if options.check:
        if not changed and (
            not table_path.is_file() or table_path.read_text(encoding="utf-8") != table
        ):
            changed = [f"{table_path} differs"]
        say(
            "\n".join(
                [
                    *changed,
                    f"{baseline} is "
                    f"{'stale. Run this without --check' if changed else 'up to date'}.",
                ]
            )
        )
        return int(bool(changed))
    write_atomically(folder / name, as_yaml(fresh))
    write_atomically(table_path, table)
    say("\n".join([*(changed or ["No value changed."]), f"Wrote {folder / name} and {table_path}"]))
    return 0


def gradescope(options: Namespace) -> None:
    rubric = load_rubric(options.rubric)
    load_assignment(rubric)  # a wrong rubric should fail here, not for every student
    corpus = corpus_for(rubric, options.corpus, [Path()])
    write_atomically(options.out, build_bundle(rubric, corpus, options.minutes))
    text = "the stand-in text" if corpus.stand_in else "the text"
    say(
        f"Wrote {options.out}, with {text}. On Gradescope, set {points(rubric.max_score)} points, "
        f"2 GB of memory and {options.minutes} minutes."
    )


def schema(options: Namespace) -> None:
    content = (
        rubric_schema()
        if options.of == "rubric"
        else Result.model_json_schema(mode="serialization")
    )
    print(
        json.dumps(
            {"$schema": "https://json-schema.org/draft/2020-12/schema", **content}, indent=2
        ),
        flush=True,
    )
