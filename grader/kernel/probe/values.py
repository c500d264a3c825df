"""Copies what may be of use in a Python value into plain records.

It never consumes an iterator, changes a value, or walks more than a bounded part of one.
"""

import base64
import math
import sys
from collections.abc import Iterator, KeysView, Sequence, ValuesView
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.kernel.probe.containers import is_uncalled
from grader.kernel.probe.tables import Grid, as_array, as_label, as_token, read_grids
from grader.kernel.spec import RunSpec

Record = dict[str, Any]
Found = Iterator[tuple[str, Record]]

MAX_DEPTH = 3
FEW_ITEMS = 48  # a longer list of numbers is data, not a list of results
LONG = 1000  # from this length, a string may be the text and a sequence its ids
SHORTEST_STRING = 12
HEAD = 64
MAX_LONG_STRINGS = 12
INTEGERS = (int, np.integer)
SCALARS = (int, float, np.integer, np.floating, Decimal, Fraction)
COLLECTIONS = (list, tuple, set, frozenset, KeysView, ValuesView)


class Reader:
    def __init__(self, spec: RunSpec, text: str, own_modules: set[str]) -> None:
        self.sides = range(*spec.probe["sides"])
        self.text = text
        self.lines = text.count("\n") + 1
        self.own_modules = own_modules
        self.long_strings: set[int] = set()

    def read(self, value: Any, numbers: bool, path: str = "", depth: int = 0) -> Found:
        """Each record in `value`, with the path to it."""
        if isinstance(value, SCALARS):
            if numbers and not isinstance(value, bool):
                yield path, {"kind": "number", "value": float(value)}
            return
        if isinstance(value, str | bytes):
            yield from ((path, record) for record in self._string(value))
            return
        if value is None or depth > MAX_DEPTH:
            return
        if _is_array(value) and not value.shape:  # the commonest of values: a single number
            yield from self.read(value.tolist(), numbers, path, depth + 1) if numbers else ()
            return
        if type(value).__name__ == "Styler":
            if value._todo:
                yield from ((path, record) for record in self.pictures(value.data))
            value = value.data
        yield from ((path, record) for record in self._whole(value))
        for step, member in self._members(value, numbers):
            yield from self.read(member, numbers, path + step, depth + 1)

    def outline(self, value: Any) -> Record | None:
        """The type and size of some data that is nothing that we can read, as after a mistake."""
        if _is_array(value):
            return {"kind": "outline", "type": type(value).__name__, "shape": list(value.shape)[:8]}
        if isinstance(value, (str, dict, *COLLECTIONS)):
            return {"kind": "outline", "type": type(value).__name__, "shape": [len(value)]}
        if value is None or is_uncalled(value):
            return {"kind": "outline", "type": "None" if value is None else "method", "shape": []}
        return None

    def pictures(self, data: Any) -> Iterator[Record]:
        if isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(float), np.nan)
        for grid in read_grids(
            data, range(min(self.sides.start, 8), self.sides.stop), vectors=False
        ):
            yield {**_table(grid), "picture": True}

    def coding(self, given: Any, got: Any) -> Record | None:
        """The record of a call that turned characters into as many ids, or ids into characters."""
        for text, ids, direction in ((given, got, "to_id"), (got, given, "to_token")):
            if isinstance(text, str) and text and not isinstance(ids, str):
                ids = [ids] if isinstance(ids, int | np.integer) else ids
                if (head := _integer_head(ids)) and len(ids) == len(text):
                    return {
                        "kind": "coding",
                        "text": text[:HEAD],
                        "ids": head,
                        "direction": direction,
                    }
        return None

    def _string(self, value: str | bytes) -> Iterator[Record]:
        if len(value) > 4 * len(self.text) + 100 * LONG:
            return
        string = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        if len(string) in self.sides and len(set(string)) == len(string):
            yield _symbols(list(string), range(len(string)), "list")
        if len(string) >= LONG and (start := self.text.find(string)) >= 0:
            yield {"kind": "excerpt", "start": start, "stop": start + len(string)}
        elif len(string) >= 20 * LONG:
            if len(self.long_strings) < MAX_LONG_STRINGS or hash(string) in self.long_strings:
                self.long_strings.add(hash(string))
                yield {"kind": "string", "content": string}
        elif len(string) >= SHORTEST_STRING:
            yield {"kind": "string", "content": string}

    def _whole(self, value: Any) -> Iterator[Record]:
        """What the value is when taken as one thing: a table, an alphabet, a map, a text."""
        yield from map(_table, read_grids(value, self.sides, vectors=True))
        if _is_pandas(value, "Series") and len(value) in self.sides:
            value = value.to_dict()
        if isinstance(value, dict):
            if len(value) in self.sides:
                yield from _maps(list(dict.keys(value)), list(dict.values(value)))
            return
        shape = getattr(value, "shape", None) if _is_array(value) else None
        if not (shape or isinstance(value, COLLECTIONS)):
            return
        length = shape[0] if shape else len(value)
        if length >= LONG:
            yield {"kind": "sequence", "length": length, "head": _integer_head(value)}
        if shape and len(shape) > 1:
            return
        if length in self.sides:
            items = value.tolist() if shape else list(value)
            if tokens := _tokens(items):
                ordered = not isinstance(value, set | frozenset)
                yield (
                    _symbols(tokens, range(length), "list")
                    if ordered
                    else _symbols(sorted(tokens), None, "set")
                )
                return
        if (
            isinstance(value, list | tuple)
            and 1 < length <= self.lines + 20 * LONG
            and isinstance(value[0], str)
        ):
            loose = all(len(item) == 1 for item in value[:HEAD]) or value[0].endswith("\n")
            yield from self._string(("" if loose else "\n").join(map(str, value)))

    def _members(self, value: Any, numbers: bool) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            if len(value) <= FEW_ITEMS and not (
                len(value) in self.sides and len(value) > 20 and _tokens(list(value))
            ):
                yield from ((f"[{_key(key)}]", member) for key, member in dict.items(value))
        elif isinstance(value, list | tuple | ValuesView):
            if len(value) <= FEW_ITEMS and type(value).__name__ != "Size":
                yield from ((f"[{at}]", member) for at, member in enumerate(value))
        elif _is_pandas(value, "DataFrame"):
            if numbers and len(value) <= FEW_ITEMS and value.size <= 4 * FEW_ITEMS:
                yield from ((f"[{_key(name)}]", column.tolist()) for name, column in value.items())
            elif len(value) in self.sides and value.shape[1] <= 4:
                yield from ((f"[{_key(name)}]", column) for name, column in value.items())
        elif _is_array(value):
            if numbers and math.prod(value.shape) <= FEW_ITEMS:
                yield "", value.tolist()
        elif type(value).__module__ in self.own_modules or isinstance(value, SimpleNamespace):
            slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
            members = list({**getattr(value, "__dict__", {}), **slots}.items())
            yield from ((f".{name}", member) for name, member in members[:FEW_ITEMS])


def _key(key: Any) -> str:
    return repr(key)[:40] if isinstance(key, str | int | float | tuple) else "..."


def _is_pandas(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def _is_array(value: Any) -> bool:
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    if isinstance(value, (np.ndarray, tensor)):
        return True
    kinds = ("Series", "Index", "DataFrame") if "pandas" in sys.modules else ()
    return any(_is_pandas(value, kind) for kind in kinds)


def _integer_head(value: Any) -> list[int]:
    if isinstance(value, list | tuple):
        head = list(value[:HEAD])
    elif _is_array(value) and len(value.shape) == 1:
        head = value[:HEAD].tolist()
    else:
        return []
    integers = all(isinstance(item, INTEGERS) and 0 <= item < 2**31 for item in head)
    return [int(item) for item in head] if integers else []


def _tokens(items: Sequence[Any], distinct: bool = True) -> list[str] | None:
    """The items as distinct tokens. Integers count as code points, unless they are just ids."""
    if all(isinstance(item, INTEGERS) and 8 < item < 0xD800 for item in items):
        tokens: list[Any] = [chr(item) for item in items]
    else:
        tokens = [as_token(item) for item in items]
    if None in tokens or (distinct and len(set(tokens)) < len(tokens)):
        return None
    return tokens if sum(len(token) > 1 for token in tokens) <= 4 else None


def _maps(keys: list[Any], members: list[Any]) -> Iterator[Record]:
    for names, numbers, direction in ((keys, members, "to_id"), (members, keys, "to_token")):
        if tokens := _tokens(names, distinct=not isinstance(names[0], str)):
            ids = [as_label(number) for number in numbers]
            if all(isinstance(id_, int) and 0 <= id_ <= len(ids) + 4 for id_ in ids):
                yield _symbols(tokens, ids, direction)
            elif names is keys:
                yield _symbols(tokens, None, "set")


def _symbols(tokens: list[str], ids: Sequence[Any] | None, direction: str) -> Record:
    return {"kind": "symbols", "tokens": tokens, "ids": ids and list(ids), "direction": direction}


def _table(grid: Grid) -> Record:
    values = as_array(grid.values)
    small = values.astype("<f4")
    exact = ((small == values) | np.isnan(values)).all()
    return {
        "kind": "table",
        "shape": values.shape,
        "rows": grid.rows,
        "columns": grid.columns,
        "data": base64.b64encode((small if exact else values.astype("<f8")).tobytes()).decode(),
    }
