"""Runs many short programs from one state of the notebook, each on copies of what it may change.

A fork for each would be exact, but costs four times as much. The judge confirms what these find.
"""

import ast
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from grader.kernel.probe.syntax import changed_names, walk

MAX_ENDLESS = 2  # programs, after which no more are tried
LONG_LIST = 1000  # items, which are then ids or pairs, and need no copies of their own
DATA_MODULES = ("builtins", "collections", "numpy", "torch", "pandas", "__main__")


def run_branches(
    trunk: list[list[int]], cells: list[str], names: dict[str, Any], run: Callable[[int], bool]
) -> None:
    """Of each list of cells, the first runs on, and the others branch off after it.

    `run` says whether a cell ended in time.
    """
    endless, changed_by_helpers = 0, set[str]()
    for shared, *branches in trunk:
        run(shared)
        helpers = [each for each in _parts(cells[shared - 1]) if isinstance(each, ast.FunctionDef)]
        changed_by_helpers.update(*map(changed_names, helpers))
        state = dict(names)
        for cell in branches:
            if endless == MAX_ENDLESS:
                return
            used = {each.id for each in _parts(cells[cell - 1]) if isinstance(each, ast.Name)}
            names.update(_copies(state, used | changed_by_helpers))
            endless += not run(cell)
            names.clear()
            names.update(state)


def _parts(code: str) -> list[ast.AST]:
    with suppress(SyntaxError):  # an edit may not parse
        return walk(ast.parse(code))
    return []


def _copies(state: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """Two names for one value stay so."""
    copies: dict[str, Any] = {}
    copied: dict[int, Any] = {}
    for name in sorted(names.intersection(state)):
        value = state[name]
        if type(value) is list and len(value) > LONG_LIST:
            copied.setdefault(id(value), value.copy())
        if type(value).__module__.partition(".")[0] in DATA_MODULES:
            with suppress(Exception):  # such as a module or a generator
                copies[name] = deepcopy(value, copied)
    return copies
