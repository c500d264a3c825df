"""Equally right ways to average a loss, whose rounding is larger than the gaps between losses."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from grader.checks import Swaps, Work

from . import model
from .model import Index
from .steps import mean_log


def _terms(work: Work, table: Tensor, index: Index) -> tuple[NDArray[np.float32], np.float32]:
    logs, (rows, columns) = work.use(model.logarithm)(table.float()), index
    terms = logs.flatten().index_select(0, columns.add(rows, alpha=table.shape[1])).numpy()
    return terms, np.float32(work.use(model.divisor)(len(terms)))


def _running_sum(terms: NDArray[np.float32]) -> np.float32:
    # NumPy's cumulative sum rounds at each step, as a loop does. torch's does not.
    return np.float32(np.cumsum(terms, dtype=np.float32)[-1] if len(terms) else np.nan)


def running_sum_divided_last(
    work: Work, table: Tensor, _: Tensor, index: Callable[[], Index]
) -> float:
    terms, divisor = _terms(work, table, index())
    return float(_running_sum(terms) / divisor)


def running_sum_of_shares(
    work: Work, table: Tensor, _: Tensor, index: Callable[[], Index]
) -> float:
    terms, divisor = _terms(work, table, index())
    return float(_running_sum(terms / divisor))


FLOAT32_SUMS: list[Swaps] = [
    {mean_log: running_sum_divided_last},
    {mean_log: running_sum_of_shares},
]
OVER_CHARACTERS: list[Swaps] = [{model.divisor: lambda transitions: transitions + 1}]
EMPTY_ROWS_UNIFORM: list[Swaps] = [
    {model.mend_empty_rows: lambda table: table.nan_to_num(1 / table.shape[1], 1 / table.shape[1])}
]
