"""What both commands share: safe printing, and how they end."""

import gc
import io
import logging
import os
import re
import secrets
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TextIO

import click

from grader.errors import GraderError

INTERRUPTED = 130
# What a CI runner would take for an order: `::name::` at a line's start, `##[name]` anywhere.
WORKFLOW_COMMAND = re.compile(r"^(\s*:)(?=:)|(##)(?=\w*\[)", re.M)


class _Log(logging.Handler):
    """Tracebacks and warnings may quote a student too."""

    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), sys.stderr)


def say(text: str, stream: TextIO | None = None) -> None:
    """Print text that may hold a student's, so that neither a terminal nor a CI runner obeys it."""
    from grader.files import printable

    text = WORKFLOW_COMMAND.sub(lambda found: f"{found[0]} ", printable(text.rstrip("\n")))
    if os.environ.get("GITHUB_ACTIONS"):
        token = secrets.token_hex(16)
        text = f"::stop-commands::{token}\n{text}\n::{token}::"
    with suppress(BrokenPipeError):  # `| head` must not change the exit status
        print(text, file=stream, flush=True)


def run_program(program: click.Command, name: str) -> NoReturn:
    if sys.getfilesystemencoding() != "utf-8":  # a student's name may have any letter
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    run_command(lambda: invoke(program, name, sys.argv[1:]))


def invoke(program: click.Command, name: str, arguments: list[str]) -> int:
    """Not click's `main`, which expands patterns and gives some faults the exit status 1."""
    try:
        with program.make_context(name, arguments, help_option_names=["-h", "--help"]) as context:
            return int(program.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        # It quotes the arguments, and `grade *` makes arguments of students' file names.
        error.show(message := io.StringIO())
        say(message.getvalue(), sys.stderr)
        return error.exit_code


def run_command(command: Callable[[], int]) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s", handlers=[_Log()])
    logging.captureWarnings(True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # the collector would spend a fifth of the start-up on imports
    try:
        status = command()
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from here.", sys.stderr)
        status = INTERRUPTED
    except GraderError as error:
        say(f"Error: {error}", sys.stderr)
        status = error.exit_status
    except OSError as error:
        say(f"Error: {error}", sys.stderr)
        status = 2 if error.filename else 3
    except Exception:
        say(f"{traceback.format_exc()}This is a fault of the grader.", sys.stderr)
        status = 3
    # All is written and flushed, and unloading torch would take a third of a second.
    os._exit(status)
