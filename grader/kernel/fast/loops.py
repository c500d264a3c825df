"""Finds where a loop reads or updates one cell of a table, and routes that to `Cells`."""

import ast
import pickle
from dataclasses import dataclass
from typing import cast

from grader.kernel.fast.cells import LARGEST_STEP, NUMBER_FUNCTIONS
from grader.kernel.probe.rewrite import probe_call
from grader.kernel.probe.syntax import called_name, walk

Loop = ast.For | ast.While
NUMBER_CALLS = frozenset(function.__name__ for function in NUMBER_FUNCTIONS)
# Attributes that change no tensor, and keep none for a backward pass.
HARMLESS = frozenset(("item", "tolist", "clone", "sum", "shape", "get", "append", *NUMBER_CALLS))
OWN_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.GeneratorExp)


def with_fast_cells(loop: Loop, written: Loop, site: int) -> ast.stmt:
    """The loop, beside a copy for tensors in which single cells take the fast path.

    `loop` runs the later turns of `written`, which alone shows what is iterated over.
    """
    nodes = walk(written)
    if not any(map(_used_cell, nodes)) or any(map(_swaps_data, nodes)):
        return loop
    routing = _Routing(nodes, site)
    fast = pickle.loads(pickle.dumps(loop))  # `deepcopy` takes five times as long
    routing.visit(fast)
    if not routing.set_up:
        return loop
    release = [ast.Delete([ast.Name(name, ast.Del())]) for name in routing.names]
    tensors = probe_call("any_tensor", *routing.tables)
    choice = ast.If(tensors, [*routing.set_up, ast.Try([fast], [], [], list(release))], [loop])
    return ast.copy_location(choice, loop)


@dataclass(frozen=True)
class _Cell:
    table: ast.expr
    indices: list[ast.expr]  # more than one for a chain, as in `table[i][j]`


def _cell(node: ast.expr) -> _Cell | None:
    indices: list[ast.expr] = []
    while isinstance(node, ast.Subscript):
        indices.insert(0, node.slice)
        node = node.value
    parts = [part for index in indices for part in getattr(index, "elts", [index])]
    named = isinstance(node.value if isinstance(node, ast.Attribute) else node, ast.Name)
    # In a longer chain, only names can be evaluated early without a difference.
    in_order = len(indices) < 3 or all(isinstance(index, ast.Name) for index in indices[1:])
    sliced = any(isinstance(part, ast.Slice | ast.Starred) for part in parts)
    return _Cell(node, indices) if indices and named and in_order and not sliced else None


def _update(node: ast.AST) -> tuple[ast.expr, str, float] | None:
    """The target, the operator's name and the step, if this adds or takes a small whole number."""
    match node:
        case ast.AugAssign(target=target, op=ast.Add() | ast.Sub() as op, value=ast.Constant(step)):
            prefix = "i"
        case ast.Assign(
            targets=[target], value=ast.BinOp(old, ast.Add() | ast.Sub() as op, ast.Constant(step))
        ) if ast.unparse(old) == ast.unparse(target) and _is_repeatable(old):
            prefix = ""
        case _:
            return None
    if not isinstance(step, int | float) or step is True or step not in range(1, LARGEST_STEP):
        return None
    return target, prefix + type(op).__name__.lower(), step


def _used_cell(node: ast.AST) -> _Cell | None:
    """The cell that this node updates, or needs only as a number."""
    match node:
        case ast.Call(ast.Attribute(place, "item"), [], []):
            return _cell(place)
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name), [place], []) if (
            name in NUMBER_CALLS
        ):
            return _cell(place)
        case ast.If(ast.Compare(place, [ast.Eq() | ast.NotEq() | ast.Gt()], [ast.Constant(0)])):
            return _cell(place)
    return _cell(update[0]) if (update := _update(node)) else None


def _is_repeatable(node: ast.expr) -> bool:
    return not any(
        isinstance(part, ast.Call | ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
        for part in walk(node)
    )


def _swaps_data(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def _inert_test(nodes: list[ast.AST]) -> ast.expr:
    """Whether the loop runs no code that could move a tensor: half here, and half by its values."""
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {name.id for name in names if not isinstance(name.ctx, ast.Load)}
    for node in nodes:
        called = node.func if isinstance(node, ast.Call) else None
        if (
            isinstance(node, (*OWN_SCOPES, ast.Yield, ast.YieldFrom, ast.Await, ast.alias))
            or (isinstance(node, ast.Attribute) and node.attr not in HARMLESS)
            or (isinstance(called, ast.Name) and called.id in bound)
            or (called and not isinstance(called, ast.Name | ast.Attribute))
        ):
            return ast.Constant(False)
    return probe_call("all_inert", *dict.fromkeys(name.id for name in names))


class _Routing(ast.NodeTransformer):
    def __init__(self, nodes: list[ast.AST], site: int) -> None:
        self.site = site
        self.inert = _inert_test(nodes)
        self.set_up: list[ast.stmt] = []
        self.names: list[str] = []
        self.tables: list[str] = []
        # A table that is used whole may be kept for a backward pass, which must see each update.
        parts = {
            id(node.value)
            for node in nodes
            if isinstance(node, ast.Attribute) and node.attr in HARMLESS
        }
        for node in nodes:
            if cell := _used_cell(node):
                read_too = walk(node) if isinstance(node, ast.Assign) else ()
                parts.update(map(id, (cell.table, *read_too)))
        self.used_whole = {
            ast.unparse(node)
            for node in nodes
            if isinstance(node, ast.Name | ast.Attribute) and id(node) not in parts
        }

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, OWN_SCOPES):  # it may run after the loop has ended
            return node
        cell, update = _used_cell(node), _update(node)
        if not cell or (update and ast.unparse(cell.table) in self.used_whole):
            return self.generic_visit(node)
        if update:
            return ast.copy_location(ast.Expr(self._call("update", cell, how=update[1:])), node)
        if isinstance(node, ast.Call):
            if called_name(node) == "item":
                return ast.copy_location(self._call("item", cell), node)
            return ast.copy_location(self._call("apply", cell, node.func), node)
        assert isinstance(node, ast.If) and isinstance(node.test, ast.Compare)
        node.test.left = ast.copy_location(self._call("for_comparing", cell), node.test)
        return self.generic_visit(node)

    def _call(
        self, method: str, cell: _Cell, *first: ast.expr, how: tuple[str | float, ...] = ()
    ) -> ast.Call:
        indices = [cast(ast.expr, self.visit(index)) for index in cell.indices]
        name = f"__cells_{self.site}_{len(self.names)}__"
        self.names.append(name)
        self.tables.append(ast.unparse(cell.table))
        cells = probe_call("cells", self.inert, len(indices) > 1, *map(ast.Constant, how))
        self.set_up.append(ast.Assign([ast.Name(name, ast.Store())], cells, None))

        def call(method: str, *args: ast.expr) -> ast.Call:
            function = ast.Attribute(ast.Name(name, ast.Load()), method, ast.Load())
            return ast.Call(function, list(args), [])

        if len(indices) == 2 and not isinstance(indices[1], ast.Name):
            indices = [call("checked_row", cell.table, indices[0]), indices[1]]
        index = ast.Tuple(indices, ast.Load()) if len(indices) > 1 else indices[0]
        if method == "update" and isinstance(index, ast.Tuple) and len(index.elts) == 2:
            return call("update_pair", cell.table, *index.elts)
        return call(method, *first, cell.table, index)
