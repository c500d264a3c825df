"""Ends the training of a network that is not graded.

Its loop is ended as if it had run out of turns, so that the rest of the statement still runs.
Where that cannot be done in the time that the rubric allows, the whole statement is ended.
"""

import re
import sys
import time
from collections.abc import Hashable, Iterator
from itertools import repeat
from operator import length_hint
from types import FrameType
from typing import Any

from IPython.core.getipython import get_ipython

LOOP = re.compile(r"__rest_(\d+)__")  # where an instrumented loop keeps its iterator
STEPS_ALLOWED = 2  # so that every name in the loop is bound, and a list of losses is not empty
RUNNING_SHARE = 0.1  # of the time allowed, after which a network's other loops are ended too
FEW_TURNS = 10  # such a loop may go through the notebook's models
HUGE = 2_000_000  # numbers in a first layer's output: one step of that takes gigabytes


class TrainingCutShort(BaseException):
    """Raised in a statement that has trained a network for longer than the rubric allows."""


class Stopper:
    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self.reset()

    def reset(self) -> None:
        self._since: float | None = None
        self._latest: tuple[Hashable, Iterator[Any] | None] | None = None
        self._steps = 0

    def trains(self, network: Hashable) -> None:
        if self._share_spent() is None:
            return
        latest, self._latest = self._latest, (network, loop := _innermost_loop())
        self._steps = self._steps + 1 if latest == self._latest else 1
        if loop and self._steps == STEPS_ALLOWED:
            self._end(loop)

    def runs(self, size: int) -> None:
        """The network is given a batch, perhaps to be evaluated or sampled from."""
        if (spent := self._share_spent()) is not None and size > HUGE:
            raise TrainingCutShort
        if (spent or 0) > RUNNING_SHARE and length_hint(loop := _innermost_loop()) > FEW_TURNS:
            assert loop
            self._end(loop)

    def _share_spent(self) -> float | None:
        if self.seconds is None:
            return None
        self._since = self._since or time.process_time()
        if (share := (time.process_time() - self._since) / self.seconds) > 1:
            raise TrainingCutShort
        return share

    def _end(self, loop: Iterator[Any]) -> None:
        # Errors that follow from the stop are then known to be ours.
        shell: Any = get_ipython()
        shell.note_error(TrainingCutShort())
        if skip_to := getattr(loop, "__setstate__", None) if length_hint(loop) else None:
            skip_to(sys.maxsize)
        for _ in loop:
            self._share_spent()


def _innermost_loop() -> Iterator[Any] | None:
    """None for a `while` loop, which goes on whatever becomes of its iterator."""
    frame: FrameType | None = sys._getframe()
    while frame:
        names = frame.f_locals if frame.f_code.co_filename.startswith("<") else {}
        if loops := {int(found[1]): name for name in names if (found := LOOP.match(str(name)))}:
            loop = names[loops[max(loops)]]
            return None if isinstance(loop, repeat) else loop
        frame = frame.f_back
    return None
