"""Checks of a table over the alphabet, and of a picture of one."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from typing import Any, ClassVar

import numpy as np

from grader.checks.alignment import Array, aligned
from grader.checks.base import Check, Facts, Mistake, show_number, show_token
from grader.checks.drawing import draw_table
from grader.checks.symbols import Labels
from grader.checks.view import View
from grader.checks.work import Swaps, Work
from grader.records.evidence import Grid, Observation, Outline
from grader.records.figure import Figure
from grader.rubric.schema import Tolerances

Expected = tuple[Labels, Array]
FEWEST_ENTRIES = 0.1  # the share of cells that a keyed table must fill
DRAWING_CALLS = ("imshow", "heatmap", "matshow", "pcolormesh")


@dataclass(frozen=True, eq=False)
class Table(Check):
    """Compared in the student's own order of tokens, whatever holds it."""

    _: KW_ONLY
    labels: Callable[[Work], Labels]
    whole: bool = False  # counts: matched exactly, and a missing entry is zero
    # Other ways to keep the same table, each as the function that undoes it, such as np.exp.
    kept_as: Sequence[Callable[[Array], Array]] = ()
    wrap: Callable[[Array], Any] = np.asarray  # to what the reference computes with
    axes: tuple[str, str] = ("", "")  # what the report calls its rows and its columns

    implied: ClassVar[bool] = True
    sort = "table"
    supply_count = 1

    def expected(self, work: Work) -> Expected:
        labels, table = work(self.labels), np.asarray(work(self.step, *self.args), dtype=np.float64)
        if set(table.shape) != {len(labels)}:
            raise ValueError(f"the table of {self.id} does not have a row for each label")
        return labels, table

    def find(self, expected: Expected, view: View) -> list[Observation]:
        return [
            each
            for grid, places in _tables(view)
            if self._match(grid, expected, view) is not None
            for each in places
        ]

    def is_distinctive(self, expected: Expected) -> bool:
        return True

    def may_be_accused(self, observation: Observation, view: View) -> bool:
        return True

    def as_own(self, view: View, work: Work, among: list[Observation]) -> Iterable[Mistake]:
        def read(observation: Observation, run: View) -> Swaps:
            def own_table(current: Work, *_: Hashable) -> Any:
                labels, right = current(self.labels), self.expected(run.work)
                if labels != right[0]:  # after an earlier mistake; any alignment must do
                    right = labels, np.zeros([len(labels)] * right[1].ndim)
                table = self._closest(observation, right, run)
                if table is None:
                    raise ValueError("the table is over another alphabet")
                return self.wrap(np.nan_to_num(table))

            return {self.key: own_table}

        right = self.expected(work)
        for each in among:
            table = self._closest(each, right, view)
            # A table of probabilities would "follow" from itself, taken as counts.
            if table is None or (self.whole and np.nanmax(abs(table - table.round()))):
                continue
            if np.nanmin(table) < np.nanmax(
                table
            ):  # from a constant one, every loss would be the same
                yield from Mistake.read_off(None, each, view, read)

    def gap(self, attempt: Observation | set[str], expected: Expected, view: View) -> float | None:
        if isinstance(attempt, set):
            return 1
        if isinstance(value := attempt.value, Outline):
            is_filled = math.prod(value.shape) > 0
            return None if value.type == "str" else 1.5 if is_filled else 2
        if not isinstance(value, Grid) or value.picture:
            return None
        if len(value.shape) != expected[1].ndim:
            return 1 if attempt.path.startswith("[") else 3  # a row, of a table of few rows
        if value.rows is None and abs(value.shape[0] - len(expected[0])) > len(expected[0]) / 4:
            return 3  # a long vector, which only happened to fold into a square
        entries = value.values[np.isfinite(value.values)]
        is_whole = (entries == entries.round()).all()
        # Zeros and ones are what a table of either sort becomes after many a mistake.
        return 0.5 if is_whole and entries.max(initial=0) <= 1 else 2.0 * (is_whole != self.whole)

    def supplies(self, work: Work) -> list[dict[str, Any]]:
        labels, table = self.expected(work)
        values = (table.astype(int) if self.whole else table).tolist()
        return [{"kind": "table", "labels": labels, "values": values}]

    def confuses(
        self, right: Expected, other: Expected, tolerances: Tolerances, own: float | None
    ) -> bool:
        if right[1].shape != other[1].shape:
            return False
        return not self._beyond(other[1], right[1], own or tolerances.table).any()

    def facts(self, observation: Observation | None, expected: Expected, view: View) -> Facts:
        labels, right = expected
        facts = {
            "side": str(len(labels)),
            "cells": f"{right.size:,}",
            "right_total": show_number(float(np.nansum(right)), 2),
        }
        table = self._closest(observation, expected, view) if observation else None
        if observation and isinstance(observation.value, Grid):
            facts |= _remark(observation.value, right.shape)
        if table is None:
            return facts
        cell = np.unravel_index(np.nan_to_num(np.abs(table - right)).argmax(), right.shape)
        sums = np.nansum(table, axis=-1)
        if (
            np.allclose(right.sum(axis=-1), 1)
            and (table >= 0).all()
            and not np.allclose(sums, 1, 0.01)
        ):
            facts.setdefault("remark", "rows_off")
        return facts | {
            "row": show_token(labels[cell[0]]),
            "column": show_token(labels[cell[-1]]),
            "your_entry": show_number(float(table[cell])),
            "right_entry": show_number(float(right[cell])),
            "mirrored_entry": show_number(float(right[cell[::-1]])),
            "wrong_cells": f"{self._differs(table, right, view).sum():,}",
            "total": show_number(float(sums.sum().round(4)), 2),
            "smallest_entry": show_number(float(np.nan_to_num(table).min())),
            "smallest_row_sum": show_number(float(sums.min().round(6)), 2),
            "largest_row_sum": show_number(float(sums.max().round(6)), 2),
        }

    def figure(self, observation: Observation, expected: Expected, view: View) -> Figure | None:
        table = self._closest(observation, expected, view)
        return (
            None
            if table is None
            else draw_table(
                expected[0], table, expected[1], self._differs(table, expected[1], view), self.axes
            )
        )

    def _readings(self, grid: Grid, labels: Labels, view: View) -> list[Array]:
        tables = aligned(grid, labels, view)
        tables = [np.nan_to_num(table) for table in tables] if self.whole else tables
        return [*tables, *(undo(table) for undo in self.kept_as for table in tables)]

    def _differs(self, table: Any, right: Any, view: View) -> Any:
        return self._beyond(table, right, view.overrides.get(self.id, view.tolerances.table))

    def _beyond(self, table: Any, right: Any, tolerance: float) -> Any:
        margin = 0.01 if self.whole else tolerance * abs(right) + 1e-12
        return abs(table - right) > margin  # false where either has no entry

    def _match(self, grid: Grid, expected: Expected, view: View) -> Array | None:
        labels, right = expected
        if len(grid.shape) != right.ndim:
            return None
        peak = int(np.argmax(right == right.max()))
        # One cell rules out nearly every table.
        cells = view.keep(
            (grid.id, labels, self.whole, tuple(self.kept_as), peak),
            lambda: [table.item(peak) for table in self._readings(grid, labels, view)],
        )
        if all(self._differs(cell, right.item(peak), view) for cell in cells):
            return None
        for table in self._readings(grid, labels, view):
            compared = np.isfinite(table + right).mean()
            if grid.rows is None and (np.isnan(table) & (right > 0)).any():
                continue  # only a keyed table can have no entry
            if compared >= FEWEST_ENTRIES and not self._differs(table, right, view).any():
                return table
        return None

    def _closest(self, observation: Observation, expected: Expected, view: View) -> Array | None:
        grid = observation.value
        if not isinstance(grid, Grid) or len(grid.shape) != expected[1].ndim:
            return None
        if (match := self._match(grid, expected, view)) is not None:
            return match
        tables = [
            np.nan_to_num(table) if self.whole else table
            for table in aligned(grid, expected[0], view)
        ]
        if len(tables) < 2:
            return next(iter(tables), None)
        return max(tables, key=lambda table: _correlation(table, expected[1]))


def _remark(grid: Grid, shape: tuple[int, ...]) -> Facts:
    """What is plainly amiss with a table, if anything."""
    values, is_keyed = grid.values, grid.rows is not None
    if values.shape != shape and not is_keyed:
        sizes = (" by ".join(map(str, each)) for each in (values.shape, shape))
        return dict(zip(("remark", "size", "right_size"), ("wrong_size", *sizes), strict=True))
    if not is_keyed and (count := (~np.isfinite(values)).sum()):
        return {"remark": "not_numbers", "count": f"{count:,}"}
    if np.nanmin(values) == np.nanmax(values):
        return {"remark": "all_alike", "entry": show_number(float(np.nanmin(values)))}
    return {"remark": "rows_alike"} if values.ndim == 2 and (values == values[0]).all() else {}


def _tables(view: View) -> list[tuple[Grid, list[Observation]]]:
    return [(grid, places) for grid, places in view.seen(Grid) if not grid.picture]


def _correlation(table: Array, right: Array) -> float:
    """The better of the table's and its transpose's, on a scale that tames the largest cells."""
    mine, theirs = (
        np.sqrt(np.abs(np.nan_to_num(each, posinf=0, neginf=0))) for each in (table, right)
    )
    mine, theirs = mine - mine.mean(), theirs - theirs.mean()
    scale = np.sqrt((mine**2).sum() * (theirs**2).sum())
    return float(max((mine * theirs).sum(), (mine.T * theirs).sum()) / scale) if scale > 0 else 0.0


@dataclass(frozen=True, eq=False)
class Picture(Check):
    """A picture of any of the step's tables: in any order, on any scale, clipped or cropped."""

    shows_a_table: ClassVar[bool] = True

    def find(self, expected: Sequence[Any], view: View) -> list[Observation]:
        tables = [
            np.sort(np.nan_to_num(np.asarray(each, dtype=np.float64)), axis=None)
            for each in expected
        ]
        return [
            each
            for grid, places in view.seen(Grid)
            if grid.picture and any(_shows(grid, table) for table in tables)
            for each in places
            if not (each.site.role == "drawn" and _raised_at(each))
        ]

    def gap(self, attempt: Observation | set[str], expected: Any, view: View) -> float | None:
        if isinstance(attempt, set):  # a misspelt call is an attempt too
            return (
                0
                if any(get_close_matches(name, DRAWING_CALLS, cutoff=0.8) for name in attempt)
                else None
            )
        return 0 if isinstance(attempt.value, Grid) and attempt.value.picture else None


def _raised_at(observation: Observation) -> bool:
    """Whether the call that was given this to draw raised instead."""
    site, error = observation.site, observation.step.error
    place = f"<cell {site.cell}>", site.line
    return error is not None and any((each.file, each.line) == place for each in error.frames)


def _shows(grid: Grid, table: Array) -> bool:
    shades = np.sort(
        np.nan_to_num(grid.values, nan=-np.inf, posinf=-np.inf, neginf=-np.inf), axis=None
    )
    if shades[0] == shades[-1]:
        return False
    if shades.size == table.size:
        # Whatever the scale and the order, equal entries get equal shades.
        ties = np.isclose(table[1:], table[:-1], rtol=1e-9, atol=0)
        falling = np.sort(
            np.nan_to_num(-grid.values, nan=-np.inf, posinf=-np.inf, neginf=-np.inf), axis=None
        )
        return bool(ties.any()) and any(
            np.isclose(each[1:], each[:-1], rtol=1e-5, atol=0)[ties].all()
            for each in (shades, falling)
        )
    levels = np.unique(shades[np.isfinite(shades)])
    scales: list[Array] = [
        table,
        np.log1p(table),
        np.log(table),
        np.log10(table + 1),
        np.log2(table + 1),
        np.sqrt(table),
    ]
    for scale in scales:
        nearest = scale[
            np.searchsorted(scale, levels - 1e-5 * abs(levels)).clip(max=table.size - 1)
        ]
        if len(levels) > 8 and np.allclose(nearest, levels, rtol=2e-5, atol=0):
            return True
    return False
