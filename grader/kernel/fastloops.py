"""Finds the updates in a loop that can take the fast path, and routes them there."""

import ast
from copy import deepcopy

from grader.kernel.fastpath import LARGEST_STEP
from grader.kernel.rewrite import probe_call


def with_fast_updates(loop: ast.For | ast.While, site: int) -> ast.stmt:
    """The loop, beside a copy for tensors in which `table[i, j] += 1` takes the fast path."""
    if not any(isinstance(node, ast.AugAssign) and _scalar_update(node) for node in ast.walk(loop)):
        return loop
    updates = _FastUpdates(loop, site)
    fast = updates.visit(deepcopy(loop))
    if not updates.set_up:
        return loop
    tensors = probe_call("any_tensor", *updates.tables)
    release = [ast.Delete([ast.Name(name, ast.Del())]) for name in updates.names]
    choice = ast.If(tensors, [*updates.set_up, ast.Try([fast], [], [], list(release))], [loop])
    return ast.copy_location(choice, loop)


def _scalar_update(node: ast.AugAssign) -> tuple[ast.expr, list[ast.expr], bool] | None:
    """The table, the indices and whether they are chained, if this adds a small whole number."""
    step, target = getattr(node.value, "value", None), node.target
    if not (
        isinstance(node.op, ast.Add)
        and isinstance(node.value, ast.Constant)
        and isinstance(target, ast.Subscript)
    ):
        return None
    if type(step) not in (int, float) or step not in range(LARGEST_STEP):
        return None
    if isinstance(target.value, ast.Subscript):
        table, indices, chained = target.value.value, [target.value.slice, target.slice], True
    elif isinstance(target.slice, ast.Tuple):
        table, indices, chained = target.value, target.slice.elts, False
    else:
        return None
    simple = isinstance(table.value if isinstance(table, ast.Attribute) else table, ast.Name)
    sliced = any(isinstance(index, ast.Slice | ast.Starred | ast.Tuple) for index in indices)
    return (table, indices, chained) if simple and not sliced else None


class _FastUpdates(ast.NodeTransformer):
    def __init__(self, loop: ast.For | ast.While, site: int) -> None:
        self.site = site
        self.uses = [
            ast.unparse(node)
            for node in ast.walk(loop)
            if isinstance(node, ast.Name | ast.Attribute)
        ]
        self.swaps_data = any(
            isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            for node in ast.walk(loop)
        )
        self.set_up: list[ast.stmt] = []
        self.names: list[str] = []
        self.tables: list[str] = []

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        found = _scalar_update(node)
        if not found or self.swaps_data or self.uses.count(ast.unparse(found[0])) > 1:
            return node
        table, indices, chained = found
        name = f"__update_{self.site}_{len(self.names)}__"
        self.names.append(name)
        self.tables.append(ast.unparse(table))
        self.set_up.append(
            ast.Assign(
                [ast.Name(name, ast.Store())], probe_call("updater", node.value, chained), None
            )
        )
        if chained and not isinstance(indices[1], ast.Name):
            indices = [probe_call("checked_row", table, indices[0]), indices[1]]
        call = ast.Call(ast.Name(name, ast.Load()), [table, ast.Tuple(indices, ast.Load())], [])
        return ast.copy_location(ast.Expr(call), node)
