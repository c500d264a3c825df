"""Stops a loop that is far too long for the time limit, without waiting for the limit.

It is only a forecast. If the notebook then loses a point, the grader runs it again without one.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython

from grader.kernel.fast.cells import is_tensor

LEAST_TURNS = 3
LEAST_SHARE = 0.1  # of the limit, spent before any forecast
MARGIN = 3  # times the limit, at the pace of the quickest turn


class TooManyTurns(BaseException):
    """Raised in a loop that will not end within the time limit."""


def turns_in(iterable: Any) -> int:
    """0 if that is not known without running the notebook's code."""
    is_array = (type(iterable) is np.ndarray or is_tensor(iterable)) and iterable.ndim
    try:
        return len(iterable) if is_array or type(iterable) in (range, list, tuple) else 0
    except (OverflowError, RuntimeError):
        return 0


def timed(first_turns: Iterator[Any], turns: int, limit: float) -> Iterator[Any]:
    seconds: list[float] = []
    for item in first_turns:
        if (
            len(seconds) >= LEAST_TURNS
            and sum(seconds) > LEAST_SHARE * limit
            and min(seconds) * turns > MARGIN * limit
        ):
            shell: Any = get_ipython()
            if shell.note_error(TooManyTurns()):  # first, since the notebook may catch it
                raise TooManyTurns
        started = time.thread_time()
        yield item
        seconds.append(time.thread_time() - started)
