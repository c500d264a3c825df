"""The `grade` command in this process, with a stand-in for running and judging notebooks."""

import csv
import io
import json
import zipfile
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import made_up_class
from helpers import notebook_bytes

from grader.commands.console import invoke
from grader.commands.grade import grade as command
from grader.errors import GraderError
from grader.intake.entries import Unreadable
from grader.intake.submission import open_submission
from grader.report.pages import Pages
from grader.report.scoring import blank_result, refused

PAGES = Pages()  # compiling the templates would take longer than all the rest


def work(*lost, mark=""):
    """A notebook that fails these checks. With none, it earns 105 by the default rubric."""
    return notebook_bytes([f"# {mark}", *lost])


def save(path, content):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in content.items():
                archive.writestr(name, data)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def grade(*arguments):
    """Its `status`, what it `said`, and the files of each hand-in that was `graded`."""
    graded = {}

    def pipeline(rubric, corpus, *_, **__):
        def grade_one(hand_in):
            blank = blank_result(hand_in, rubric, corpus)
            graded[hand_in.id] = [entry.name for entry in hand_in.entries]
            try:
                opened = open_submission(hand_in, rubric.text, rubric.limits)
            except Unreadable as refusal:
                return refused(blank, "unreadable", refusal.message, refusal.facts, rubric)
            lost = dict.fromkeys(opened.notebook.cells, "A slip")
            made = made_up_class.result(hand_in.id, lost, rubric)
            changes = {"score": made.score, "checks": made.checks, "file": opened.file}
            return blank.model_copy(update=changes)

        return SimpleNamespace(grade=grade_one)

    launcher = nullcontext(SimpleNamespace(close=lambda: None, preload_for=lambda _: None))
    with (
        patch("grader.commands.grade_run.Pipeline", pipeline),
        patch("grader.commands.grade_run.choose_isolation", lambda _: "landlock"),
        patch("grader.classroom.update.Pages", lambda _: PAGES),
        patch("grader.run.launcher.Launcher", lambda: launcher),
        patch.dict("os.environ", GITHUB_STEP_SUMMARY="", GITHUB_ACTIONS=""),
        redirect_stdout(said := io.StringIO()),
        redirect_stderr(said),
    ):
        try:
            status = invoke(command, "grade", [*map(str, arguments)])
        except GraderError as error:
            status = error.exit_status
            print(error)
    return SimpleNamespace(status=status, said=said.getvalue(), graded=graded)


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def scores(out="graded"):
    """By submission, from grades.csv. Each result.json must agree, and no other may be there."""
    rows = [row for row in table(Path(out, "grades.csv")) if row["submission"]]
    listed = {row["submission"]: float(row["score"]) if row["score"] else None for row in rows}
    results = Path(out).glob("*/result.json")
    assert listed == {path.parent.name: json.loads(path.read_bytes())["score"] for path in results}
    return listed


def contents(folder):
    """Of all that a user sees in it."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {path: (folder / path).read_bytes() for path in paths if ".record" not in path.parts}
