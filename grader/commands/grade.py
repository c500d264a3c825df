"""The `grade` command's options. The work is imported after them, so that --help is instant."""

from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from grader.commands.console import run_program
from grader.commands.options import (
    amount,
    corpus_option,
    file_option,
    jobs_option,
    rubric_option,
    trust_option,
    version_option,
)

PEEKED_BYTES = 1_000_000
EXIT_STATUS = (
    "Exit status: 0 graded, whatever the score; 1 a score below --fail-under; 2 a wrong call or an "
    "unreadable submission; 3 a fault of the grader or the rubric."
)


@click.command(epilog=EXIT_STATUS)
@click.argument("paths", metavar="[PATH]...", type=Path, nargs=-1)
@rubric_option
@corpus_option
@file_option("--out", metavar="DIR", default="graded", help="Where results go (default: graded).")
@trust_option
@jobs_option
@click.option("--cell-timeout", metavar="SECONDS", help="For one cell (default: the rubric's).")
@click.option("--timeout", metavar="SECONDS", help="For one notebook (default: the rubric's).")
@click.option(
    "--memory", metavar="SIZE", help="For one notebook, as in 2G (default: the rubric's)."
)
@file_option("--roster", help="CSV of the students, to list who handed in nothing.")
@file_option("--gradebook", help="The platform's export, filled in as DIR/gradebook.csv.")
@click.option("--column", metavar="NAME", help="The gradebook's column for this assignment.")
@click.option(
    "--cap/--no-cap", default=None, help="Keep to the gradebook's maximum (default), or exceed it."
)
@click.option(
    "--reveal-hidden/--no-reveal-hidden",
    "reveal",
    default=None,
    help="Show hidden checks in feedback.zip and the gradebook's comments.",
)
@file_option("--overrides", multiple=True, help="CSV of student, check, points, comment.")
@click.option(
    "--remove", metavar="ID", multiple=True, help="Take out a submission or an overrides file."
)
@click.option(
    "--regrade", is_flag=True, help="Grade everyone in DIR again, also by a renamed rubric."
)
@click.option("--fail-under", metavar="N", type=amount, help="Exit with 1 if a score is below N.")
@file_option("--junit", help="Write JUnit XML.")
@file_option(
    "--summary",
    envvar="GITHUB_STEP_SUMMARY",
    help="Append Markdown (default: $GITHUB_STEP_SUMMARY).",
)
@version_option
def grade(**options: Any) -> int:
    """Run notebooks, grade what they compute, and write feedback.

    A PATH is a notebook, a .py export, a folder, a zip or a platform's bulk download.

    For a class, DIR remembers the hand-ins and the options, so a later command adds to it. With no
    PATH, it is brought up to date.
    """
    from grader.run.launcher import Launcher

    with Launcher() as launcher:  # its server loads torch while this process does
        if options["paths"] and _may_use_torch(options["paths"][0]):
            launcher.preload_for("import torch")
        from grader.commands.grade_run import grade_all

        return grade_all(SimpleNamespace(**options), launcher)


def _may_use_torch(path: Path) -> bool:
    """A guess, made long before any notebook is read, so that the server does not wait."""
    with suppress(OSError, ValueError):
        if not path.is_file():
            return path.is_dir()
        with path.open("rb") as file:
            return b"import torch" in file.read(PEEKED_BYTES)
    return False


def main() -> None:
    run_program(grade, "grade")
