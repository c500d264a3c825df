"""Rewrites that let a notebook run away from home: on another text, or with no GPU to assert."""

import ast
import re
from typing import Any

from grader.kernel.spec import TextKind

PROBE = "__probe__"  # the probe's name among the builtins; the dunders keep it from being mangled


def probe_call(method: str, *args: ast.expr | int | str | None) -> ast.Call:
    function = ast.Attribute(ast.Name(PROBE, ast.Load()), method, ast.Load())
    return ast.Call(
        function, [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args], []
    )


class Portable(ast.NodeTransformer):
    def __init__(self, text_kind: TextKind, sizes: dict[str, int]) -> None:
        self.text_kind, self.sizes = text_kind, sizes

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        if type(node.value) is int and node.value.bit_length() < 64:
            # A size of the course text, written as a literal, stands for the same size of this one.
            node.value = self.sizes.get(str(node.value), node.value)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        """An assertion about another text or machine is evaluated, but stops nothing."""
        needs_gpu = any(
            getattr(part, "attr", "") in ("cuda", "is_cuda") for part in ast.walk(node.test)
        )
        self.generic_visit(node)
        # The stand-in has the course text's statistics, so only what quotes the text can differ.
        if (
            self.text_kind == "twin"
            or needs_gpu
            or (self.text_kind == "stand_in" and _quotes_text(node.test))
        ):
            # Still an assertion, so that its sites are numbered alike on every text.
            node.test = ast.copy_location(
                ast.BoolOp(ast.Or(), [node.test, ast.Constant(True)]), node
            )
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        """Move `global` and `nonlocal` to the top, since the probe repeats a function's body."""
        self.generic_visit(node)
        hoister = _Declarations()
        node.body = [hoister.visit(statement) for statement in node.body]
        start = int(ast.get_docstring(node) is not None)
        node.body[start:start] = hoister.found
        return node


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
    for node in ast.walk(test):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            if len(node.value) > 3:
                return True
        elif (isinstance(node, ast.List) and len(node.elts) > 3) or re.search(
            "digest|sha|md5|hash|swith",
            getattr(node, "attr", getattr(node, "id", "")).lower().replace("shape", ""),
        ):
            return True
    return False
