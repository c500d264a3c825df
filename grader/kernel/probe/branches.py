"""Runs many short programs from one state of the notebook, each in a process of its own."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from grader.kernel.hosts.seeds import seed_everything

if TYPE_CHECKING:
    from grader.kernel.probe.recorder import Probe

PROGRAM_SECONDS = 1.5
MAX_DESCRIPTORS = 64
MAX_ENDLESS = 3  # programs, after which no more are tried


def run_branches(probe: "Probe", trunk: list[list[int]], run_cell: Callable[[int], None]) -> None:
    """Of each list of cells, the first runs here and the others branch off after it."""

    def run_trial(cell: int) -> None:
        probe.begin_trial(cell, 0)
        run_cell(cell)
        probe.end_trial()

    endless, probe.watches_loops = 0, not trunk
    for shared, *branches in trunk:
        run_trial(shared)
        positions = _file_positions()
        for cell in branches:
            if endless < MAX_ENDLESS:
                endless += not _ends(probe, partial(run_trial, cell))
            for descriptor, position in positions.items():
                os.lseek(descriptor, position, os.SEEK_SET)


def _file_positions() -> dict[int, int]:
    """A fork shares these, so a file that one program reads would be empty for the next."""
    positions = {}
    for descriptor in range(MAX_DESCRIPTORS):
        with suppress(OSError):
            positions[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return positions


def _ends(probe: "Probe", program: Callable[[], None]) -> bool:
    if sys.platform == "win32":  # it cannot fork
        return False
    written = probe.writer.written
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGVTALRM
    try:
        probe.writer.written = written  # a fork silences the writer
        seed_everything()
        signal.setitimer(signal.ITIMER_VIRTUAL, PROGRAM_SECONDS)
        program()
    finally:
        os._exit(0)
