"""The `grade` command's options. The work is imported after them, so that --help is instant."""

import argparse
import os
from pathlib import Path

from grader.commands.console import (
    add_assignment_options,
    add_trust_option,
    new_parser,
    run_command,
)

EXIT_STATUS = (
    "Exit status: 0 graded, whatever the score; 1 a score below --fail-under; 2 a wrong call or an "
    "unreadable submission; 3 a fault of the grader or the rubric."
)


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "grade", "Run notebooks, grade what they compute, and write feedback.", EXIT_STATUS
    )
    parser.add_argument(
        "paths",
        metavar="PATH",
        type=Path,
        nargs="+",
        help="notebooks, .py exports, folders, zips or a platform's bulk download",
    )
    add_assignment_options(parser)
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        default=Path("graded"),
        help="where results go (default: graded)",
    )
    add_trust_option(parser)

    limits = parser.add_argument_group("limits (defaults are in the rubric)").add_argument
    limits(
        "--jobs",
        metavar="N",
        type=_positive,
        help="notebooks at once (default: all cores, within the memory there is)",
    )
    limits("--cell-timeout", metavar="SECONDS", help="for one cell")
    limits("--timeout", metavar="SECONDS", help="for one notebook")
    limits("--memory", metavar="SIZE", help="for one notebook, as in 2G")

    class_ = parser.add_argument_group("a class").add_argument
    class_(
        "--roster",
        metavar="FILE",
        type=Path,
        help="CSV of the students, to list who handed in nothing",
    )
    class_(
        "--gradebook",
        metavar="FILE",
        type=Path,
        help="the platform's export, filled in as DIR/gradebook.csv",
    )
    class_("--column", metavar="NAME", help="the gradebook's column for this assignment")
    class_("--no-cap", action="store_true", help="let extra credit exceed the gradebook's maximum")
    class_(
        "--overrides",
        metavar="FILE",
        type=Path,
        help="CSV of student, check, points, comment; remembered for DIR",
    )

    ci = parser.add_argument_group("continuous integration").add_argument
    ci("--fail-under", metavar="N", type=_finite, help="exit with 1 if any score is below N")
    ci("--junit", metavar="FILE", type=Path, help="write JUnit XML")
    ci(
        "--summary",
        metavar="FILE",
        type=Path,
        default=os.environ.get("GITHUB_STEP_SUMMARY") or None,
        help="append Markdown (default: $GITHUB_STEP_SUMMARY)",
    )
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def _finite(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"must be a number of points, not {text!r}")
    return float(text)


def main() -> None:
    options = build_parser().parse_args()

    def command() -> int:
        from grader.run.launcher import Launcher

        with Launcher() as launcher:
            from grader.commands.grade_run import grade_all

            return grade_all(options, launcher)

    run_command(command)
