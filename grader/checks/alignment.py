"""Puts a student's table into the reference's order of tokens."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from grader.checks.symbols import Labels, is_special, namings
from grader.checks.view import View
from grader.records.evidence import Grid, Symbols

Array = NDArray[np.float64]
Order = dict[int, str]  # the student's token for each id
MAX_ORDERS = 8
LARGEST_KEPT = 128  # over more tokens, readings would fill the memory


def aligned(grid: Grid, labels: Labels, view: View) -> list[Array]:
    """Each reading of the table over these labels, with NaN where it has no entry."""
    if len(labels) > LARGEST_KEPT:
        return list(_readings(grid, labels, view))
    return view.keep((grid.id, labels), lambda: list(_readings(grid, labels, view)))


def _readings(grid: Grid, labels: Labels, view: View) -> Iterator[Array]:
    axes = (grid.rows, grid.columns)[: len(grid.shape)]
    by_name = all(axis and isinstance(axis[0], str) for axis in axes)
    tried = set()
    for order in [{}] if by_name else view.keep((_orders, labels), lambda: _orders(labels, view)):
        options = [
            _positions(axis or range(side), order, labels, complete=not axis)
            for axis, side in zip(axes, grid.shape, strict=True)
        ]
        # With one order for both axes, a special token is the same token on both.
        for positions in product(*options) if any(axes) else zip(*options, strict=False):
            if positions not in tried:
                tried.add(positions)
                # The extra last row and column take what has no token.
                table = np.full([len(labels) + 1] * len(axes), np.nan)
                table[np.ix_(*positions)] = grid.values
                yield table[(slice(-1),) * len(axes)]


def _positions(
    axis: Sequence[str | int], order: Order, labels: Labels, complete: bool
) -> list[tuple[int, ...]]:
    tokens = [each if isinstance(each, str) else order.get(each) for each in axis]
    present = [token for token in tokens if token is not None]
    if len(tokens) - len(present) > 2 or len(present) < (
        len(labels) if complete else len(labels) / 2
    ):
        return []
    index = {label: at for at, label in enumerate(labels)}
    return [
        tuple(-1 if token is None else index[naming[token]] for token in tokens)
        for naming in namings(present, labels)
    ]


def _orders(labels: Labels, view: View) -> list[Order]:
    plain = [label for label in labels if not is_special(label)]
    special = [label for label in labels if is_special(label)]
    usual = [[*special, *plain], [*plain, *special], [*special[:1], *plain, *special[1:]]]
    observed = [
        dict(zip(value.ids, value.tokens, strict=False))
        for value, _ in view.seen(Symbols)
        if value.ids and len(value.tokens) == len(labels)
    ]
    distinct = {
        tuple(sorted(order.items())): order
        for order in (*observed, *(dict(enumerate(each)) for each in usual))
        if any(namings(order.values(), labels))
    }
    orders = list(distinct.values())
    return orders[:MAX_ORDERS] + orders[MAX_ORDERS:][-3:]
