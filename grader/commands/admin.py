"""The `grade-admin` command. Each subcommand imports its work when run, so --help is instant."""

from pathlib import Path
from typing import Any

import click

from grader.commands.console import run_program, say
from grader.commands.options import (
    amount,
    corpus_option,
    count,
    file_option,
    port_option,
    rubric_option,
    size,
    token_file_option,
    trust_option,
    url_option,
    version_option,
    with_default,
)


@click.group()
@version_option
def admin() -> None:
    """Set up and maintain an assignment."""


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


@admin.command()
@click.argument("notebook", type=Path)
@click.option("--check", "check_id", metavar="ID", help="Only this check.")
@click.option("--all", "everything", is_flag=True, help="Also list every value that was observed.")
@rubric_option
@corpus_option
@trust_option
def explain(rubric: str | None, **options: Any) -> int:
    """Say why a notebook gets its grade.

    NOTEBOOK may also be a student's folder in the --out of `grade`. That folder's rubric, text
    and runs are then used.
    """
    from grader.run.launcher import Launcher

    with Launcher() as launcher:  # its server loads torch while this process does
        from grader.commands import explain_run

        return explain_run.explain(launcher, rubric_name=rubric, **options)


@admin.command()
@click.argument("folder", metavar="DIR", type=Path)
@port_option(default=8100)
@url_option
@token_file_option
def review(folder: Path, port: int, url: str | None, token_file: Path | None) -> None:
    """Confirm or change grades, and mark written questions, in a browser.

    DIR is the --out of `grade`.
    """
    from grader.classroom.folder import ClassFolder
    from grader.web import site
    from grader.web.desk import Desk
    from grader.web.staff import staff_app

    desk, token = Desk(ClassFolder.open(folder)), site.token_in(token_file)
    desk.entries()  # a wrong overrides file is told now
    desk.write_soon()  # what a killed server left undone
    app = staff_app(desk, token, url)
    site.serve(app, lambda address: say(f"{url or address}?token={token}"), port=port)
    desk.write_soon().result()


@admin.command()
@rubric_option
@corpus_option
@with_default("--host", metavar="ADDRESS", default="127.0.0.1", help="Where it listens.")
@port_option(default=8000)
@url_option
@click.option("--proxy", metavar="ADDRESS", help="The proxy whose X-Forwarded-For is believed.")
@token_file_option
@click.option("--jobs", metavar="N", type=count, help="Notebooks at once from one address.")
@with_default("--queue", metavar="N", type=count, default=100, help="Uploads that may wait.")
@with_default(
    "--rate", metavar="N", type=count, default=120, help="Uploads a minute from one address."
)
@with_default(
    "--patience", metavar="SECONDS", type=amount, default=20, help="When a run counts as long."
)
@with_default("--max-upload", metavar="SIZE", type=size, default="20M", help="The largest file.")
def serve(**options: Any) -> None:
    """Check students' notebooks over the network."""
    from grader.commands import serve_run

    serve_run.serve(**options)


def main() -> None:
    run_program(admin, "grade-admin")
