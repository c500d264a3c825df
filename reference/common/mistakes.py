"""The wrong versions of the operations in `model.py`, under the names that feedback gives them."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from grader.checks import Mistake, Swaps, View, Work
from grader.checks.alignment import aligned
from grader.records.evidence import Grid, Observation

from . import model
from .model import Index, tally
from .steps import Bigrams, log_loss, mean_log


def _transposed(table: Tensor) -> Tensor:
    return table.T if table.shape[0] == table.shape[1] else table


def _counted_backwards(transitions: Index, rows: int, columns: int) -> Tensor:
    return _transposed(tally(transitions, rows, columns))


def _every_other_pair(transitions: Index, rows: int, columns: int) -> Tensor:
    return tally((transitions[0][::2], transitions[1][::2]), rows, columns)


def _last_pair_dropped(transitions: Index, rows: int, columns: int) -> Tensor:
    return tally((transitions[0][:-1], transitions[1][:-1]), rows, columns)


def _by_columns(counts: Tensor) -> Tensor:
    return counts / counts.sum(dim=0, keepdim=True)


def _without_keepdim(counts: Tensor) -> Tensor:
    if counts.shape[0] == counts.shape[1]:
        return counts / counts.sum(dim=1)
    if counts.shape[0] == counts.shape[1] ** 2:  # a cube of trigrams broadcasts too
        cube = counts.view(-1, counts.shape[1], counts.shape[1])
        return (cube / cube.sum(dim=2)).view(counts.shape)
    return model.normalize(counts)


def _cube_along(axis: int) -> Mistake:
    def normalize(counts: Tensor) -> Tensor:
        if counts.shape[0] != counts.shape[1] ** 2:
            return model.normalize(counts)
        cube = counts.view(-1, counts.shape[1], counts.shape[1])
        return (cube / cube.sum(dim=axis, keepdim=True)).view(counts.shape)

    return Mistake(None, {model.normalize: normalize})


def _adding(constant: float) -> Swaps:
    return {model.smooth: lambda counts: counts + constant}


def _log_of_mean(work: Work, table: Tensor, weights: Tensor, _: Callable[[], Index]) -> float:
    return float(work.use(model.logarithm)((weights * table)[weights > 0].sum() / weights.sum()))


def _mean_over_cells(work: Work, table: Tensor, *_: object) -> float:
    return float(work.use(model.logarithm)(table).mean())


def _mean_over_seen_cells(work: Work, table: Tensor, weights: Tensor, _: object) -> float:
    return float(work.use(model.logarithm)(table[weights > 0]).mean())


def _power(base: float, exponent: float) -> float:
    return float(base ** torch.tensor(exponent, dtype=torch.float64))


COUNTING = [
    Mistake("transposed_counts", {model.count: _counted_backwards}),
    # The same, by a student who then reads the table by columns throughout.
    Mistake(
        "transposed_counts",
        {
            model.count: _counted_backwards,
            model.normalize: lambda counts: _transposed(model.normalize(_transposed(counts))),
            model.orient: _transposed,
        },
    ),
    Mistake("missed_pairs", {model.count: _every_other_pair}),
    Mistake("missed_pairs", {model.count: _last_pair_dropped}),
    Mistake("repeated_index_update", {model.count: lambda *how: tally(*how).clamp(max=1)}),
    Mistake("counted_twice", {model.count: lambda *how: 2 * tally(*how)}),
    Mistake(None, {model.count: lambda *how: tally(*how) % 256}),  # counted in bytes
]

NORMALIZING = [
    Mistake("columns_normalized", {model.normalize: _without_keepdim}),
    Mistake("columns_normalized", {model.normalize: _by_columns}),
    Mistake(
        "columns_normalized",
        {
            model.estimate: lambda counts, smoothed, _: (
                smoothed / (counts.sum(dim=0) + counts.shape[1])
            )
        },
    ),
    Mistake("joint_normalized", {model.normalize: lambda counts: counts / counts.sum()}),
    Mistake(
        "joint_normalized",
        {model.estimate: lambda counts, smoothed, _: smoothed / (counts.sum() + counts.shape[1])},
    ),
    Mistake("no_smoothing", {model.smooth: lambda counts: counts}),
    Mistake("wrong_smoothing", _adding(2), made_by="Add"),
    Mistake("wrong_smoothing", _adding(0.5), made_by="Add"),
    Mistake("wrong_smoothing", {model.estimate: lambda counts, *_: model.normalize(counts) + 1}),
    Mistake(
        "wrong_smoothing",
        {model.estimate: lambda counts, *_: model.normalize(model.normalize(counts) + 1)},
    ),
    Mistake("wrong_smoothing", {model.smooth: lambda counts: counts.clamp(min=1)}),
    Mistake(
        "unsmoothed_denominator",
        {model.estimate: lambda counts, smoothed, _: smoothed / counts.sum(dim=1, keepdim=True)},
    ),
    Mistake(
        "unsmoothed_denominator",
        {
            model.estimate: lambda counts, smoothed, _: (
                smoothed / (counts.sum(dim=1, keepdim=True) + 1)
            )
        },
    ),
]

# Each row over its column's total. With a boundary token the two totals are equal, so it is right.
BY_COLUMN_TOTALS = Mistake(
    "columns_normalized",
    {model.normalize: lambda counts: counts / _transposed(counts.sum(dim=0).expand_as(counts))},
)

# The code that was right for a square table, used on a cube of trigrams.
TRIGRAM_AXES = [_cube_along(0), _cube_along(1)]

SCORING = [
    Mistake("wrong_log_base", {model.logarithm: torch.log2}, made_by="^log"),
    Mistake("wrong_log_base", {model.logarithm: torch.log10}, made_by="^log"),
    Mistake("missing_minus", {model.sign: lambda log_likelihood: log_likelihood}),
    Mistake("sum_not_mean", {model.divisor: lambda _: 1}),
    Mistake("swapped_indices", {model.orient: _transposed}, made_by="^log"),
    Mistake(None, {mean_log: _log_of_mean}),
    Mistake(None, {mean_log: _mean_over_cells}),
    Mistake(None, {mean_log: _mean_over_seen_cells}),
    Mistake(None, {model.logarithm: lambda probabilities: probabilities}),
    Mistake(None, {model.orient: lambda table: table.softmax(dim=1)}),  # P passed as logits
]

BITS = [
    Mistake("wrong_units", {model.bits: lambda loss: loss * math.log(2)}),
    Mistake("wrong_units", {model.bits: lambda loss: loss / math.log10(2)}),
    Mistake("wrong_units", {model.bits: lambda loss: float(np.log2(loss))}),
]

PERPLEXITY = [
    Mistake("wrong_units", {model.perplexity: lambda loss: _power(2, loss)}),
    Mistake("wrong_units", {model.perplexity: lambda loss: _power(math.e, model.bits(loss))}),
    Mistake("wrong_units", {model.perplexity: lambda loss: _power(10, loss)}),
    Mistake("wrong_units", {model.perplexity: lambda loss: _power(math.e, -loss)}),
]


def guarded_logarithms(view: View) -> Iterator[Mistake]:
    """Any small constant in the code may have been added to each probability, or be its floor."""
    for small in sorted(each for each in view.lineage.numbers_for() if 0 < each <= 0.01)[:4]:
        for guard in (torch.add, torch.clamp_min):
            swaps = {model.logarithm: partial(lambda how, by, p: how(p, by).log(), guard, small)}
            yield Mistake.inferred(
                None, swaps, f"^{small!r}$", remark="guarded", constant=f"{small:g}"
            )


def partly_scored(
    view: View, bigrams: Bigrams, start: Callable[[Work, int], Index]
) -> Iterator[Mistake]:
    """Any whole number in the code may be where the scoring stops."""

    def scoring(count: int) -> Swaps:
        def loss(work: Work, *_: str) -> float:
            table = work.use(model.orient)(work(bigrams.probabilities, "all"))
            index = work(start, count)
            return log_loss(work, table, tally(index, *table.shape), lambda: index)

        return {(bigrams.loss, "all", "all"): loss}

    written = sorted(
        each for each in view.lineage.numbers_for() if isinstance(each, int) and each > 2
    )
    for count in sorted({each + more for each in written[-12:] for more in (0, 1)}):
        pairs = len(view.work(start, count)[0])
        if pairs < view.work(bigrams.pairs, "all").sum() - 2:
            yield Mistake.inferred(None, scoring(count), remark="partly_scored", count=f"{pairs:,}")


def other_constants(bigrams: Bigrams) -> Callable[[View], Iterator[Mistake]]:
    """Smoothing by any constant, which each table of probabilities gives away in its rows."""

    def infer(view: View) -> Iterator[Mistake]:
        counts = view.work(bigrams.counts, "all").numpy()
        row = counts.sum(axis=1).argmax()
        most, least = counts[row].argmax(), counts[row].argmin()
        constants = set()
        for grid, _ in view.seen(Grid):
            for table in (
                aligned(grid, view.work(bigrams.vocabulary), view) if len(grid.shape) == 2 else ()
            ):
                ratio = table[row, most] / table[row, least]
                constant = (counts[row, most] - ratio * counts[row, least]) / (ratio - 1)
                if 0 < constant < math.inf and abs(table[row].sum() - 1) < 1e-3:
                    constants.add(float(f"{constant:.5g}"))
        for constant in sorted(constants - {0.5, 1, 2})[:12]:
            yield Mistake.inferred("wrong_smoothing", _adding(constant), "Add")

    return infer


def part_of_counts(seen: Observation, view: View, bigrams: Bigrams) -> Tensor | None:
    """The observed table, if it counts some of the text's pairs but not all."""
    assert isinstance(seen.value, Grid)
    right = view.work(bigrams.pairs, "all").numpy()
    for table in map(np.nan_to_num, aligned(seen.value, view.work(bigrams.vocabulary), view)):
        counts = table.shape == right.shape and (table == table.round()).all() and table.min() >= 0
        if counts and (table <= right).all() and table.max() > 1 and table.sum() < right.sum():
            return torch.from_numpy(table)
    return None


def dropped_pairs(bigrams: Bigrams) -> Callable[[View], Iterator[Mistake]]:
    def read(seen: Observation, view: View) -> Swaps | None:
        table = part_of_counts(seen, view, bigrams)
        return None if table is None else {(bigrams.counts, "all"): lambda *_: table}

    def infer(view: View) -> Iterator[Mistake]:
        for grid, places in view.seen(Grid):
            outside_loops = [place for place in places if not place.site.in_loop]
            if outside_loops and not grid.picture:
                yield from Mistake.read_off("missed_pairs", outside_loops[0], view, read)

    return infer
