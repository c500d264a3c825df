"""Imports the heavy libraries once, and forks a kernel for each run.

This process runs no torch computation, since thread pools do not survive a fork, and is told
nothing but folder names. It outlives the grader just long enough to clean up after it.
"""

import gc
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import pyprctl

from grader.kernel.cleanup import remove_tree
from grader.kernel.libraries import preload
from grader.kernel.spec import RunFolder
from grader.kernel.start import run_kernel


def serve(scratch: Path) -> None:
    """Answer one JSON request a line until the grader closes the pipe, or dies."""
    pyprctl.set_child_subreaper(True)
    replies = os.dup(1)
    os.dup2(2, 1)  # a library that prints as it loads must not be taken for a reply
    kernels: set[int] = set()
    try:
        for line in sys.stdin:
            request = json.loads(line)
            if "preload" in request:
                preload(request["preload"])
                gc.freeze()  # the collector would otherwise copy every shared page in each child
            elif "start" in request:
                pid = _fork_kernel(Path(request["start"]), replies)
                kernels.add(pid)
                os.write(replies, b"%d\n" % pid)
            else:
                kernels.remove(request["end"])
                os.write(replies, b"%d\n" % _end_kernel(request["end"]))
    finally:
        for pid in kernels:
            _end_kernel(pid)
        remove_tree(scratch)
        os._exit(0)


def _fork_kernel(root: Path, replies: int) -> int:
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        os.close(replies)
        log = os.open(RunFolder(root).log, os.O_WRONLY | os.O_CREAT, 0o600)
        os.dup2(os.open(os.devnull, os.O_RDWR), 0)
        os.dup2(0, 1)
        os.dup2(log, 2)
        os.close(log)
        run_kernel(root)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(1)


def _end_kernel(pid: int) -> int:
    """Kill the kernel and all that it started, and return its exit code."""
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    _, status = os.waitpid(pid, 0)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return os.waitstatus_to_exitcode(status)
