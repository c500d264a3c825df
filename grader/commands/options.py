"""The options that several commands have."""

from functools import partial
from pathlib import Path

import click

from grader import __version__

file_option = partial(click.option, metavar="FILE", type=Path)

version_option = click.version_option(__version__, message="%(prog)s %(version)s")
rubric_option = click.option(
    "--rubric", metavar="FILE", help="A rubric file, or the name of a built-in one."
)
corpus_option = file_option(
    "--corpus", help="The text (default: a verified copy, else the stand-in)."
)
trust_option = click.option(
    "--trust", is_flag=True, help="Run notebooks even where they cannot be isolated."
)


def count(text: str | int) -> int:
    if not str(text).isdecimal() or int(text) < 1:
        raise ValueError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def amount(text: str | float) -> float:
    """Unlike click's FloatRange, it refuses `nan`, which no score is below."""
    if not str(text).replace(".", "", 1).isdecimal():
        raise ValueError(f"must be a number such as 20 or 87.5, not {text!r}")
    return float(text)


jobs_option = click.option(
    "--jobs",
    metavar="N",
    type=count,
    help="Notebooks at once (default: all cores, within the memory there is).",
)
