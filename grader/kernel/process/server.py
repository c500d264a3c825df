"""Imports the heavy libraries once, and forks a kernel for each run.

This process runs no torch computation, since thread pools do not survive a fork, and is told
nothing but the names of folders and modules. It outlives the grader just long enough to clean up.
"""

import ctypes
import gc
import json
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import landlockpy
import pyprctl

from grader.kernel.hosts.libraries import preload
from grader.kernel.process.cleanup import remove_tree
from grader.kernel.process.start import run_kernel
from grader.kernel.spec import RunFolder

LONGEST_REQUEST = 8192
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT_BYTES = 33_000_000  # the most that glibc allows
USED_BY_EVERY_KERNEL = ["pyseccomp", "tornado.platform.asyncio", "IPython.core.logger", "bdb"]


def serve(scratch: Path) -> None:
    """Answer the JSON requests on standard input, a socket, until the grader closes it or dies."""
    pyprctl.set_child_subreaper(True)
    preload(USED_BY_EVERY_KERNEL)
    with suppress(OSError):
        landlockpy.abi_version()  # its first call runs a program to find the C library
    gc.freeze()
    grader = socket.socket(fileno=0)
    kernels: set[int] = set()
    workers: set[int] = set()
    abandoned = True
    try:
        while (received := socket.recv_fds(grader, LONGEST_REQUEST, 1))[0]:
            match json.loads(received[0]), received[1]:
                case {"preload": modules}, _:
                    preload(modules)
                    gc.freeze()  # the collector would otherwise copy every shared page in a child
                case {"keep_freed": True}, _:
                    keep_freed()
                case {"worker": module}, [descriptor]:
                    workers = {pid for pid in workers if not os.waitpid(pid, os.WNOHANG)[0]}
                    workers.add(_fork(partial(_work, module, descriptor)))
                    os.close(descriptor)  # before any kernel can inherit it
                case {"start": root}, descriptors:
                    kernels.add(pid := _fork(partial(_be_kernel, Path(root), *descriptors)))
                    for descriptor in descriptors:
                        os.close(descriptor)
                    grader.send(b"%d" % pid)
                case {"end": pid}, _:
                    kernels.remove(pid)
                    grader.send(b"%d" % _end(pid))
    except ConnectionError:
        pass
    except BaseException:  # the grader lives, and will start another server
        traceback.print_exc()
        abandoned = False
    finally:
        for pid in kernels | workers:
            _end(pid)
        if abandoned:
            remove_tree(scratch)
        os._exit(0)


def keep_freed() -> None:
    """The next tensor takes the place of the last, and the system need not clear new pages."""
    with suppress(AttributeError):  # only glibc has it
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, KEPT_BYTES)


def _fork(task: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        os.dup2(1, 0)  # the null device, in place of the grader's socket
        task()
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(1)


def _be_kernel(root: Path, cells: int | None = None) -> None:
    log = os.open(RunFolder(root).log, os.O_WRONLY | os.O_CREAT, 0o600)
    os.dup2(log, 2)
    os.close(log)
    run_kernel(root, cells)


def _work(module: str, descriptor: int) -> None:
    pyprctl.set_pdeathsig(signal.SIGKILL)
    import_module(module).serve(descriptor)


def _end(pid: int) -> int:
    """Kill a child and all that it started, and return its exit code."""
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    _, status = os.waitpid(pid, 0)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return os.waitstatus_to_exitcode(status)
