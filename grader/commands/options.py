"""The kinds of value that options take, and the options that several commands have."""

import re
from functools import partial
from pathlib import Path

import click

from grader import __version__


def count(text: str | int) -> int:
    if not str(text).isdecimal() or int(text) < 1:
        raise ValueError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def amount(text: str | float) -> float:
    """Unlike click's FloatRange, it refuses `nan`, which no score is below."""
    if not str(text).replace(".", "", 1).isdecimal():
        raise ValueError(f"must be a number such as 20 or 87.5, not {text!r}")
    return float(text)


def size(text: str) -> int:
    from pydantic import ByteSize, TypeAdapter, ValidationError

    try:
        return count(int(TypeAdapter(ByteSize).validate_python(text)))
    except ValidationError:
        raise ValueError(f"must be a size such as 20M, not {text!r}") from None


def address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", text):
        raise ValueError(f"must be an address such as https://example.edu/, not {text!r}")
    return f"{text.rstrip('/')}/"


file_option = partial(click.option, metavar="FILE", type=Path)
with_default = partial(click.option, show_default=True)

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
jobs_option = click.option(
    "--jobs",
    metavar="N",
    type=count,
    help="Notebooks at once (default: all cores, within the memory there is).",
)
port_option = partial(
    with_default, "--port", metavar="N", type=click.IntRange(0, 65535), help="0: any free one."
)
url_option = click.option(
    "--url", metavar="URL", type=address, help="Its public address, behind a proxy."
)
token_file_option = file_option(
    "--token-file", help="Holds the token, and is made if it is missing."
)
