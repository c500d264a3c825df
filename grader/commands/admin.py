"""The `grade-admin` command's options. Each subcommand is a function in `admin_run.py`."""

import argparse
from pathlib import Path

from grader.commands.console import (
    add_assignment_options,
    add_trust_option,
    new_parser,
    run_command,
)


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser("grade-admin", "Set up and maintain an assignment.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    fetch = command("fetch", "download the course text, verify it, and keep it for grading")
    add_assignment_options(fetch, corpus=False)
    fetch.add_argument("--url", help="another address of the same text")

    init = command("init", "write an editable copy of the rubric and templates")
    init.add_argument("folder", metavar="DIR", type=Path)
    add_assignment_options(init, corpus=False)

    check = command("check", "say whether a rubric is sound, given its solution")
    check.add_argument("solution", metavar="SOLUTION.ipynb", type=Path)
    add_assignment_options(check)
    add_trust_option(check)

    reference = command("reference", "regenerate the expected values and the checkpoint table")
    add_assignment_options(reference)
    reference.add_argument(
        "--check",
        action="store_true",
        help="write nothing; exit with 1 if the stored values are stale",
    )
    reference.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="where they are stored (default: beside a rubric of your own, else here)",
    )

    gradescope = command("gradescope", "build the autograder zip to upload")
    gradescope.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        default=Path("autograder.zip"),
        help="default: autograder.zip",
    )
    add_assignment_options(gradescope)
    gradescope.add_argument(
        "--minutes",
        type=int,
        choices=range(2, 41),
        default=10,
        metavar="N",
        help="the time-out that is set on Gradescope (default: 10)",
    )

    schema = command("schema", "print a JSON Schema")
    schema.add_argument("of", choices=("rubric", "result"))
    return parser


def main() -> None:
    options = build_parser().parse_args()

    def command() -> int:
        from grader.commands import admin_run

        return int(getattr(admin_run, options.command)(options) or 0)

    run_command(command)
