"""Recognises a table of numbers in whatever holds it: arrays, frames, nested lists or dicts."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Label = str | int
LONGEST_TOKEN = 16


@dataclass(frozen=True)
class Grid:
    values: Any  # NaN where a keyed table has no entry
    rows: list[Label] | None = None
    columns: list[Label] | None = None


def as_token(item: Any) -> str | None:
    if isinstance(item, bytes):
        item = item.decode(errors="replace")
    return str(item) if isinstance(item, str) and len(item) <= LONGEST_TOKEN else None


def as_label(item: Any) -> Label | None:
    return int(item) if isinstance(item, int | np.integer) else as_token(item)


def as_array(value: Any) -> NDArray[np.float64]:
    if hasattr(value, "detach"):
        # Not .numpy() on the student's own tensor, which would make it unresizable.
        return np.asarray(value.detach().to_dense().double().clone().numpy())
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [item.tolist() for item in value]
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value, dtype=np.float64)


def read_grids(value: Any, sides: range, vectors: bool) -> list[Grid]:
    with suppress(TypeError, ValueError):  # not numbers, or ragged
        return [
            grid
            for grid in _grids(value, sides, vectors)
            if all(side in sides for side in grid.values.shape)
        ]
    return []


def _grids(value: Any, sides: range, vectors: bool) -> Iterator[Grid]:
    most = sides.stop**2
    library = type(value).__module__.partition(".")[0]
    if library == "pandas":
        if (
            isinstance(value, sys.modules["pandas"].DataFrame | sys.modules["pandas"].Series)
            and len(value) <= most
        ):
            yield from _from_pandas(value, sides, vectors)
    elif library in ("numpy", "torch", "scipy"):
        shape = getattr(value, "shape", None)
        if isinstance(shape, tuple) and getattr(value.dtype, "kind", "f") in "fiub":
            yield from _from_array(value, shape, sides, vectors)
    elif isinstance(value, dict) and sides.start <= len(value) <= most:
        yield from _from_dict(dict(dict.items(value)), sides, vectors)
    elif isinstance(value, list | tuple) and sides.start <= len(value) <= most:
        if isinstance(value[0], dict):
            yield from _from_dict(dict(enumerate(value)), sides, vectors)
        elif isinstance(value[0], int | float):
            yield from _from_array(value, (len(value),), sides, vectors)
        elif _is_row(value[0], sides) and len(value) in sides:
            yield Grid(as_array(value))


def _is_row(value: Any, sides: range) -> bool:
    flat = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) == 1
    return flat and len(value) in sides and not isinstance(value[0], str | list | tuple)


def _from_array(value: Any, shape: tuple[int, ...], sides: range, vectors: bool) -> Iterator[Grid]:
    if len(shape) in ((1, 2) if vectors else (2,)) and all(side in sides for side in shape):
        yield Grid(as_array(value))
    elif len(shape) == 1 and (side := math.isqrt(shape[0])) in sides and side**2 == shape[0]:
        yield Grid(as_array(value).reshape(side, side))


def _from_pandas(value: Any, sides: range, vectors: bool) -> Iterator[Grid]:
    if value.ndim == 1:
        if value.dtype.kind in "fiu" and (vectors or len(value) >= sides.stop):
            yield from _from_dict(value.to_dict(), sides, vectors)
    elif all(side in sides for side in value.shape):
        yield Grid(as_array(value), _labels(value.index), _labels(value.columns))
    elif len(value) >= sides.stop and value.shape[1] <= 8:  # a row for each pair
        keyed = value if value.index.nlevels == 2 else value.set_index(list(value.columns[:2]))
        for _, column in keyed.items():
            yield from _from_pandas(column, sides, vectors=False)


def _labels(keys: Any) -> list[Label] | None:
    labels: list[Any] = [as_label(key) for key in keys]
    return None if None in labels else labels


def _from_dict(entries: dict[Any, Any], sides: range, vectors: bool) -> Iterator[Grid]:
    key, member = next(iter(entries.items()))
    if isinstance(member, dict):
        if len(entries) in sides and all(
            isinstance(row, dict) and len(row) < sides.stop for row in entries.values()
        ):
            yield from _from_pairs(
                {(a, b): n for a, row in entries.items() for b, n in dict.items(row)}, sides
            )
    elif isinstance(key, tuple | str) and len(key) == 2:
        yield from _from_pairs(entries, sides)
    elif len(entries) in sides:
        fits = _is_row(member, sides) or (vectors and not isinstance(member, str))
        if fits and (rows := _labels(entries)):
            yield Grid(as_array(list(entries.values())), rows)


def _from_pairs(entries: dict[Any, Any], sides: range) -> Iterator[Grid]:
    rows: dict[Any, int] = {}
    columns: dict[Any, int] = {}
    at = [(rows.setdefault(a, len(rows)), columns.setdefault(b, len(columns))) for a, b in entries]
    if len(rows) in sides and len(columns) in sides and _labels(rows) and _labels(columns):
        values = np.full((len(rows), len(columns)), np.nan)
        values[tuple(zip(*at, strict=True))] = as_array(list(entries.values()))
        yield Grid(values, _labels(rows), _labels(columns))
