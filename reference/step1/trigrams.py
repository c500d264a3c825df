"""The trigram model for an alphabet whose full cube would not fit the memory.

A smoothed probability depends only on the triple's count and on its context's total. So one row,
`[count, total - count, 0, 0, ...]`, stands for all the triples that have those two numbers.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from grader.checks import Work

from ..common import model
from ..common.model import Index
from ..common.steps import log_loss, to_probabilities

ROWS_AT_ONCE = 100
# The context of each distinct triple, and which is at each place of the fitted and scored parts.
Numbered = tuple[Tensor, Tensor, Tensor]
# The first two cells of each row, and the row of each scored triple.
Condensed = tuple[Tensor, Tensor]


def numbered(parts: list[Index], size: int) -> Numbered:
    """The first of the parts is fitted and the last is scored. They may be one."""
    cells = np.concatenate(
        [contexts.numpy() * np.int64(size) + last.numpy() for contexts, last in parts]
    )
    distinct, which = np.unique(cells, return_inverse=True)
    places = torch.split(torch.from_numpy(which).int(), [len(last) for _, last in parts])
    return torch.from_numpy(distinct // size), places[0], places[-1]


def condensed(count: Callable[[Index, int, int], Tensor], triples: Numbered) -> Condensed:
    contexts, fitted, scored = triples
    counts = count(_in_one_column(fitted), len(contexts), 1).numpy().ravel()
    others = np.bincount(contexts, counts)[contexts.numpy()] - counts
    base = counts.max() + 1
    kinds, rows = np.unique(others * base + counts, return_inverse=True)
    cells = np.column_stack([kinds % base, kinds // base])
    return torch.from_numpy(cells), torch.from_numpy(rows.astype(np.int32)[scored.numpy()])


def loss(work: Work, counts: Condensed, size: int) -> float:
    def first_column(cells: Tensor) -> Tensor:
        rows = torch.nn.functional.pad(cells, (0, size - 2))
        return work.use(model.orient)(to_probabilities(work, rows))[:, :1].clone()

    table = torch.cat([first_column(each) for each in torch.split(counts[0], ROWS_AT_ONCE)])
    index = _in_one_column(counts[1])
    return log_loss(work, table, model.tally(index, len(table), 1), lambda: index)


def _in_one_column(rows: Tensor) -> Index:
    return rows, rows.new_zeros(1).expand_as(rows)
