"""`grade-admin explain`: say why a notebook gets its grade."""

from pathlib import Path

import click

from grader.commands.options import corpus_option, rubric_option, trust_option


@click.command()
@click.argument("notebook", type=Path)
@click.option("--check", "check_id", metavar="ID", help="Only this check.")
@click.option("--all", "everything", is_flag=True, help="Also list every value that was observed.")
@rubric_option
@corpus_option
@trust_option
def explain(
    notebook: Path,
    check_id: str | None,
    everything: bool,
    rubric: str | None,
    corpus: Path | None,
    trust: bool,
) -> int:
    """Say why a notebook gets its grade.

    NOTEBOOK may also be a student's folder in the --out of `grade`. That folder's rubric, text
    and runs are then used.
    """
    from grader.run.launcher import Launcher

    with Launcher() as launcher:
        from grader.commands import explain_run

        subject = explain_run.subject_of(notebook, rubric, corpus, trust)
        return explain_run.explain(subject, check_id, everything, launcher, trust)
