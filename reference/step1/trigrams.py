"""Trigram counts for an alphabet whose full cube would not fit the memory.

A smoothed probability depends only on the triple's count and on its context's total. So one row,
`[count, total - count, 0, 0, ...]`, stands for all the triples that have those two numbers.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ..common.model import Index, tally


def numbered(fitted: Index, scored: Index, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """The context of each distinct triple, and which triple is at each place of either part."""
    cells = [contexts.long() * size + following for contexts, following in (fitted, scored)]
    distinct, which = torch.cat(cells).unique(return_inverse=True)
    in_fitted, in_scored = which.int().tensor_split([len(cells[0])])
    return (distinct // size).int(), in_fitted, in_scored


def condensed(
    count: Callable[[Index, int, int], Tensor], triples: tuple[Tensor, Tensor, Tensor], size: int
) -> tuple[Tensor, Tensor, Index]:
    """The fitted part's table, the scored part's, and the cell of each of the scored triples."""
    contexts, fitted, scored = triples
    counts = count(_in_one_column(fitted), len(contexts), 1).flatten()
    totals = contexts.bincount(counts).index_select(0, contexts)
    base = counts.max() + 1
    kinds, rows = (totals * base + counts).long().unique(return_inverse=True)
    table = torch.zeros(len(kinds), size, dtype=torch.float64)
    table[:, 0] = kinds % base
    table[:, 1] = kinds // base - kinds % base
    index = _in_one_column(rows.int().index_select(0, scored))
    return table, tally(index, *table.shape), index


def _in_one_column(rows: Tensor) -> Index:
    return rows, rows.new_zeros(1).expand_as(rows)
