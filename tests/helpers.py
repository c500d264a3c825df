"""Builds notebooks, and calls the commands as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from grader.run.isolation import why_no_sandbox

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
# Optional: the course's own text and notebooks, which the project does not ship.
COURSE = Path(os.environ.get("GRADER_COURSE_FILES", ROOT.parent / "shared"))

needs_course_files = pytest.mark.skipif(not COURSE.is_dir(), reason="no course files")
needs_sandbox = pytest.mark.skipif(bool(why_no_sandbox()), reason=why_no_sandbox() or "")


def cells_of(fixture="right/plain"):
    """The code cells of a fixture. The plain one earns 105, and its first eight cells 100."""
    content = json.loads((FIXTURES / f"{fixture}.ipynb").read_bytes())
    return ["".join(cell["source"]) for cell in content["cells"] if cell["cell_type"] == "code"]


def notebook_bytes(cells):
    code = [
        {
            "cell_type": "code",
            "source": cell,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for cell in cells
    ]
    return json.dumps(
        {"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1
    ).encode()


def write_notebook(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(notebook_bytes(cells))
    return path


def command(name):
    return str(Path(sys.executable).with_name(name))


def run(name, *arguments, env=None, cwd=None):
    # A CI run's own variables would send summaries to its page.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
    return subprocess.run(
        [command(name), *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**inherited, "PYTHONUTF8": "1", **(env or {})},
        cwd=cwd,
    )


def run_grade(*arguments, **options):
    """With --trust, which changes nothing where there is a sandbox."""
    return run("grade", *arguments, "--trust", **options)


def read_results(out):
    return {path.parent.name: json.loads(path.read_bytes()) for path in out.glob("*/result.json")}


def grade_all(folder, notebooks, *arguments, **options):
    """Grade {name: cells} in one call, which is much quicker than one call each."""
    for name, cells in notebooks.items():
        write_notebook(folder / "in" / f"{name}.ipynb", cells)
    done = run_grade(folder / "in", "--out", folder / "out", *arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return read_results(folder / "out")


def checks_of(result):
    return {check["id"]: check for check in result["checks"]}


def lost(result):
    """The required checks that lost points, each with its diagnosis."""
    return {
        check["id"]: check["diagnosis"]
        for check in result["checks"]
        if check["score"] < check["max_score"] and not check["extra_credit"]
    }
