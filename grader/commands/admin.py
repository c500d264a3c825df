"""The `grade-admin` command. Each subcommand imports its work when run, so --help is instant."""

from pathlib import Path

import click

from grader.commands.console import run_program
from grader.commands.explain import explain
from grader.commands.options import (
    corpus_option,
    file_option,
    rubric_option,
    trust_option,
    version_option,
)
from grader.commands.review import review
from grader.commands.serve import serve


@click.group()
@version_option
def admin() -> None:
    """Set up and maintain an assignment."""


admin.add_command(explain)
admin.add_command(review)
admin.add_command(serve)


@admin.command()
@rubric_option
@click.option("--url", metavar="URL", help="Another address of the same text.")
def fetch(rubric: str | None, url: str | None) -> None:
    """Download the course text, verify it, and keep it."""
    from grader.commands import admin_run

    admin_run.fetch(rubric, url)


@admin.command()
@click.argument("folder", metavar="DIR", type=Path)
@rubric_option
def init(folder: Path, rubric: str | None) -> None:
    """Write an editable copy of the rubric and templates."""
    from grader.commands import admin_run

    admin_run.init(folder, rubric)


@admin.command()
@click.argument("solution", metavar="SOLUTION.ipynb", type=Path)
@rubric_option
@corpus_option
@trust_option
def check(solution: Path, rubric: str | None, corpus: Path | None, trust: bool) -> int:
    """Say whether a rubric is sound, given its solution."""
    from grader.commands import admin_run

    return admin_run.check(solution, rubric, corpus, trust)


@admin.command()
@rubric_option
@corpus_option
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if the values are stale.")
@file_option(
    "--out",
    metavar="DIR",
    help="Where they are stored (default: beside a rubric of your own, else here).",
)
def reference(rubric: str | None, corpus: Path | None, check: bool, out: Path | None) -> int:
    """Regenerate the expected values and the checkpoint table."""
    from grader.commands import admin_run

    return admin_run.reference(rubric, corpus, check, out)


@admin.command()
@rubric_option
@corpus_option
@file_option("--out", default="autograder.zip", show_default=True)
@click.option(
    "--minutes",
    metavar="N",
    type=click.IntRange(2, 40),
    default=10,
    show_default=True,
    help="The time-out that is set on Gradescope.",
)
def gradescope(rubric: str | None, corpus: Path | None, out: Path, minutes: int) -> None:
    """Build the autograder zip to upload."""
    from grader.commands import admin_run

    admin_run.gradescope(rubric, corpus, out, minutes)


@admin.command()
@click.argument("of", type=click.Choice(["rubric", "result"]))
def schema(of: str) -> None:
    """Print a JSON Schema."""
    from grader.commands import admin_run

    admin_run.schema(of)


def main() -> None:
    run_program(admin, "grade-admin")
