"""Puts a right value into each kind of container that a student might have kept it in."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from io import IOBase
from types import BuiltinMethodType, MethodType, ModuleType
from typing import Any

import numpy as np

from grader.kernel.probe.tables import read_grids

Maker = Callable[[], Any]
UNBOUND = object()


@dataclass(frozen=True)
class Student:
    """How the notebook does things, as far as the probe has seen."""

    old: Any  # what the name holds now
    order: list[str]  # the tokens by id
    uses_torch: bool


def is_uncalled(value: Any) -> bool:
    """A method of some data, as in `file.read` without its brackets."""
    owner = (
        getattr(value, "__self__", None)
        if isinstance(value, MethodType | BuiltinMethodType)
        else None
    )
    return owner is not None and not isinstance(owner, ModuleType | type)


def containers(supply: dict[str, Any], student: Student) -> list[Maker]:
    """The likeliest first. None at all if the name holds something of quite another kind."""
    kinds = {"table": _tables, "ids": _sequences, "tokens": _alphabets, "number": _numbers}
    options = kinds[supply["kind"]](supply, student)
    old = student.old
    is_one_item = isinstance(old, int | np.integer) or getattr(old, "ndim", 1) == 0
    is_void = old is UNBOUND or old is None or is_uncalled(old) or isinstance(old, IOBase)
    if is_void or (is_one_item and supply["kind"] == "ids"):
        return [make for kind, make in options if kind != "Tensor" or student.uses_torch]
    own = {each.__name__ for each in type(old).__mro__}
    return [make for kind, make in options if kind in own]


def _arrays(values: Any, old: Any) -> list[tuple[str, Maker]]:
    def tensor() -> Any:
        made = import_module("torch").tensor(values)
        if hasattr(old, "is_floating_point") and old.is_floating_point():
            return made.to(old.dtype)
        return made.float() if made.is_floating_point() else made

    floating = getattr(getattr(old, "dtype", None), "kind", "") == "f"
    return [
        ("Tensor", tensor),
        ("ndarray", lambda: np.array(values, float if floating else None)),
        ("list", np.array(values).tolist),
    ]


def _numbers(supply: dict[str, Any], student: Student) -> list[tuple[str, Maker]]:
    value = supply["values"]
    plain: list[tuple[str, Maker]] = [(kind, lambda: value) for kind in ("float", "int", "generic")]
    as_tensor = _arrays(value, None)[:1]
    return [*plain, *as_tensor] if student.old is not UNBOUND else [*plain[:1], *as_tensor]


def _alphabets(supply: dict[str, Any], student: Student) -> list[tuple[str, Maker]]:
    tokens = student.order
    if supply["direction"] == "to_id":
        return [("dict", lambda: {token: at for at, token in enumerate(tokens)})]
    if supply["direction"] == "to_token":
        return [("dict", lambda: dict(enumerate(tokens)))]
    return [
        ("list", lambda: list(tokens)),
        ("set", lambda: set(tokens)),
        ("str", lambda: "".join(tokens)),
    ]


def _sequences(supply: dict[str, Any], student: Student) -> list[tuple[str, Maker]]:
    text = supply["values"]
    options: list[tuple[str, Maker]] = [("str", lambda: text)]
    index = {token: at for at, token in enumerate(student.order)}
    of_characters = isinstance(student.old, list) and isinstance(next(iter(student.old), 0), str)
    if not supply["labels"]:  # the text itself, which may have been read as lines
        return [*options, ("list", lambda: text), ("bytes", lambda: text)]
    if of_characters:
        return [("list", lambda: list(text))]
    return [*_arrays([index[each] for each in text], None), *options]


def _tables(supply: dict[str, Any], student: Student) -> list[tuple[str, Maker]]:
    labels, order, old = supply["labels"], student.order, student.old
    spare = iter([at for at, label in enumerate(labels) if label not in order])
    places = [labels.index(token) if token in labels else next(spare) for token in order]
    values = np.array(supply["values"])
    values = values[np.ix_(*[places] * values.ndim)]
    if old is UNBOUND or old is None:  # code that takes whole counts takes floats too
        values = values.astype(float)
    had = next((grid.values for grid in read_grids(old, range(1, 2000), vectors=True)), None)
    if had is not None and had.ndim == values.ndim and np.nanmax(had) <= 0 > np.nanmin(had):
        values = np.log(values)
    if getattr(old, "ndim", values.ndim) != values.ndim and len(old) == values.size:
        values = values.ravel()
    if values.ndim == 1:
        return [
            *_arrays(values, old),
            ("dict", lambda: dict(zip(order, values.tolist(), strict=False))),
        ]

    def frame(by_id: bool) -> Maker:
        keys = None if by_id else order
        return lambda: import_module("pandas").DataFrame(values, keys, keys)

    by_ids = [True, False] * supply["pandas"]
    if hasattr(old, "columns"):
        by_ids = [not isinstance(next(iter(old.index), ""), str)]
    return [
        *(("DataFrame", frame(by_id)) for by_id in by_ids),
        *_arrays(values, old),
        *(("dict", make) for make in _dicts(values, order, old)),
    ]


def _dicts(values: Any, order: list[str], old: Any) -> list[Maker]:
    """Keyed by pairs or row by row, by characters or ids, and with or without the zeros."""

    def build(layout: str, by_id: bool, sparse: bool) -> Maker:
        def make() -> Any:
            keys: Any = range(len(order)) if by_id else order
            rows = {
                a: Counter(
                    {b: each for b, each in zip(keys, row, strict=True) if each or not sparse}
                )
                for a, row in zip(keys, values.tolist(), strict=True)
            }
            if layout in ("nested", "rows"):
                return rows if layout == "nested" else dict(zip(keys, values.tolist(), strict=True))
            cells = ((a, b, each) for a, row in rows.items() for b, each in row.items())
            return Counter({(a, b) if layout == "pairs" else a + b: each for a, b, each in cells})

        return make

    layouts = [("nested", False), ("pairs", False), ("pairs", True), ("joined", False)]
    layouts += [("nested", True), ("rows", False)]
    sparseness = [True, False] if (values == 0).any() else [False]
    if isinstance(old, dict) and old:
        key, member = next(iter(old.items()))
        own = (
            "nested"
            if isinstance(member, dict)
            else "rows"
            if hasattr(member, "__len__") and getattr(member, "ndim", True)
            else "pairs"
            if isinstance(key, tuple)
            else "joined"
        )
        by_id = not isinstance(key[0] if isinstance(key, tuple) and key else key, str)
        layouts = [] if own == "joined" and (by_id or len(key) != 2) else [(own, by_id)]
        size = sum(len(row) for row in old.values() if isinstance(row, dict)) or len(old)
        sparseness = [False] if size == values.size else sparseness
    return [build(layout, by_id, sparse) for layout, by_id in layouts for sparse in sparseness]
