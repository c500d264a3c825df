"""Removing what a notebook leaves behind."""

import os
import shutil
import stat
import subprocess
from contextlib import suppress
from pathlib import Path


def remove_tree(folder: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and os.name == "posix":
        # What is left is closed to its owner, or nested deeper than Python recurses.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True)


def end_with_grader(scratch: Path) -> None:
    """A plain kernel has no server to clean up after a grader that is killed, so a shell does.

    Its input is a pipe from the grader, which closes when the grader dies.
    """
    if (
        os.name == "posix"
        and stat.S_ISFIFO(os.fstat(0).st_mode)
        and os.getpgrp() == os.getpid()
        and scratch.name.startswith("grader-")
    ):
        script = 'read _; rm -rf "$0"; kill -9 0'
        os.posix_spawn("/bin/sh", ["sh", "-c", script, str(scratch)], os.environ)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a command that reads must not wait on it
