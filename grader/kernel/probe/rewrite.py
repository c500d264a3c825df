"""Rewrites that let a notebook run away from home: on another text, or with no GPU to assert."""

import ast
import re
from typing import Any

from grader.kernel.probe.syntax import walk
from grader.kernel.spec import TextKind

PROBE = "__probe__"  # the probe's name among the builtins; the dunders keep it from being mangled


def probe_call(method: str, *args: ast.expr | int | str | None) -> ast.Call:
    function = ast.Attribute(ast.Name(PROBE, ast.Load()), method, ast.Load())
    return ast.Call(
        function, [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args], []
    )


def make_portable(
    nodes: list[ast.stmt | ast.expr], text_kind: TextKind, sizes: dict[str, int]
) -> None:
    """Changes these nodes, which are all those of a tree, in place."""
    for node in nodes:
        if type(node) is ast.Constant and type(node.value) is int and node.value.bit_length() < 64:
            # A size of the course text, written as a literal, stands for the same size of this one.
            node.value = sizes.get(str(node.value), node.value)
        elif type(node) is ast.Assert:
            _excuse(node, text_kind)
        elif type(node) is ast.FunctionDef:
            _hoist_declarations(node)


def _excuse(node: ast.Assert, text_kind: TextKind) -> None:
    """An assertion about another text or machine is evaluated, but stops nothing."""
    needs_gpu = any(getattr(part, "attr", "") in ("cuda", "is_cuda") for part in walk(node.test))
    # The stand-in has the course text's statistics, so only what quotes the text can differ.
    if text_kind == "twin" or needs_gpu or (text_kind == "stand_in" and _quotes_text(node.test)):
        # Still an assertion, so that its sites are numbered alike on every text.
        always = ast.copy_location(ast.Constant(True), node)
        node.test = ast.copy_location(ast.BoolOp(ast.Or(), [node.test, always]), node)


def _hoist_declarations(node: ast.FunctionDef) -> None:
    """Move `global` and `nonlocal` to the top, since the probe repeats a function's body."""
    hoister = _Declarations()
    node.body = [hoister.visit(statement) for statement in node.body]
    start = int(ast.get_docstring(node) is not None)
    node.body[start:start] = hoister.found


class _Declarations(ast.NodeTransformer):
    def __init__(self) -> None:
        self.found: list[ast.stmt] = []

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Global | ast.Nonlocal):
            self.found.append(node)
            return ast.copy_location(ast.Pass(), node)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
            return node
        return self.generic_visit(node)


def _quotes_text(test: ast.expr) -> bool:
    for node in walk(test):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            if len(node.value) > 3:
                return True
        elif (isinstance(node, ast.List) and len(node.elts) > 3) or re.search(
            "digest|sha|md5|hash|swith",
            getattr(node, "attr", getattr(node, "id", "")).lower().replace("shape", ""),
        ):
            return True
    return False
