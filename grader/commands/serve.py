"""The options of `grade-admin serve`."""

import re
from functools import partial
from typing import Any

import click

from grader.commands.options import amount, corpus_option, count, file_option, rubric_option

option = partial(click.option, show_default=True)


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


# `review` has these too.
port_option = partial(
    option, "--port", metavar="N", type=click.IntRange(0, 65535), help="0: any free one."
)
url_option = option(
    "--url", metavar="URL", type=address, help="Its public address, behind a proxy."
)
token_file_option = file_option(
    "--token-file", help="Holds the token, and is made if it is missing."
)


@click.command()
@rubric_option
@corpus_option
@option("--host", metavar="ADDRESS", default="127.0.0.1", help="Where it listens.")
@port_option(default=8000)
@url_option
@option("--proxy", metavar="ADDRESS", help="The proxy whose X-Forwarded-For is believed.")
@token_file_option
@option("--jobs", metavar="N", type=count, help="Notebooks at once from one address.")
@option("--queue", metavar="N", type=count, default=100, help="Uploads that may wait.")
@option("--rate", metavar="N", type=count, default=120, help="Uploads a minute from one address.")
@option("--patience", metavar="SECONDS", type=amount, default=20, help="When a run counts as long.")
@option("--max-upload", metavar="SIZE", type=size, default="20M", help="The largest file.")
def serve(**options: Any) -> None:
    """Check students' notebooks over the network."""
    from grader.commands import serve_run

    serve_run.serve(**options)
