"""Puts calls to the probe into a cell's syntax tree, without changing what the cell computes.

Hot code must cost nothing. So a loop runs its first turns in an instrumented copy and the rest in
the original, and a function switches to its original body once it has been called often enough.
The original nodes are shared between the copies, and never mutated.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeVar

from grader.kernel.fast.loops import with_fast_cells
from grader.kernel.probe.rewrite import probe_call
from grader.kernel.probe.syntax import (
    SHOWING_CALLS,
    called_name,
    changed_names,
    indexed_names,
    walk,
)

# "inner" is a part of a larger expression: a table there is of interest, a number is not.
# "mended" and "supplied" are right values that a repair puts in, after or before a statement.
Role = Literal[
    "bound", "returned", "shown", "printed", "passed", "drawn", "inner", "mended", "supplied"
]
Node = TypeVar("Node", bound=ast.AST)

WATCHED_TURNS = 24
DRAWING_CALLS = frozenset(("imshow", "heatmap", "Heatmap", "fromarray"))
FORMATTING_CALLS = frozenset(("format", "round", "str", "repr"))
EXITS = (ast.Break, ast.Raise, ast.Await)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Place(NamedTuple):
    """A place in the source where the probe looks."""

    node: int  # its number in the tree
    line: int
    role: Role
    name: str = ""
    in_loop: bool = False
    in_function: bool = False


class Instrumenter:
    def __init__(self, register: Callable[[Place], int]) -> None:
        self.register = register
        self.in_loop = self.in_function = False

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [new for statement in statements for new in self.statement(statement)]

    def statement(self, node: ast.stmt) -> list[ast.stmt]:
        if not hasattr(node, "number"):  # added by us
            return [self._descend_into(node)]
        return [ast.copy_location(new, node) for new in self._rewrite(node)]

    def _descend_into(self, node: ast.stmt) -> ast.stmt:
        return _with(node, body=self.block(node.body)) if isinstance(node, ast.Try) else node

    def _rewrite(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.FunctionDef():
                return [self._function(node)]
            case ast.ClassDef():
                body = [
                    self._function(each) if isinstance(each, ast.FunctionDef) else each
                    for each in node.body
                ]
                return [_with(node, body=body)]
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.Assign() | ast.AnnAssign() if node.value:
                return self._assignment(node, node.value)
            case ast.AugAssign():
                return self._augmented(node)
            case ast.Return() if node.value:
                return [_with(node, value=self._watch(node.value, "returned"))]
            case ast.Expr():
                return self._bare(node)
            case ast.Assert():
                return [_with(node, test=self._descend(node.test))]
            case ast.If():
                test = self._descend(node.test)
                return [
                    _with(
                        node, test=test, body=self.block(node.body), orelse=self.block(node.orelse)
                    )
                ]
            case ast.With():
                return [_with(node, body=self.block(node.body))]
            case ast.Try():
                blocks = {
                    name: self.block(getattr(node, name))
                    for name in ("body", "orelse", "finalbody")
                }
                handlers = [_with(each, body=self.block(each.body)) for each in node.handlers]
                return [_with(node, handlers=handlers, **blocks)]
            case ast.Match():
                return [
                    _with(
                        node, cases=[_with(each, body=self.block(each.body)) for each in node.cases]
                    )
                ]
        return [node]

    # Statements

    def _assignment(self, node: ast.Assign | ast.AnnAssign, value: ast.expr) -> list[ast.stmt]:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(target, ast.Tuple) and all(
            isinstance(each, ast.Name) for each in target.elts
        ):
            names = [_source(each) for each in target.elts]
            return [
                _with(node, value=self._descend(value)),
                *self._look_at(names, node, "bound"),
            ]
        watched = _with(node, value=self._watch(value, "bound", _source(target)))
        if isinstance(target, ast.Subscript) and not self.in_loop:
            return [watched, *self._look_at(changed_names(target), node, "inner")]
        return [watched]

    def _augmented(self, node: ast.AugAssign) -> list[ast.stmt]:
        if self.in_loop and isinstance(node.target, ast.Subscript):
            return [node]
        role: Role = "inner" if self.in_loop else "bound"  # a running total is not a result
        return [
            _with(node, value=self._descend(node.value)),
            *self._look_at(changed_names(node.target), node, role),
        ]

    def _bare(self, node: ast.Expr) -> list[ast.stmt]:
        call = node.value
        if isinstance(call, ast.Constant) and not isinstance(call.value, int | float):
            return [node]
        shown = not (self.in_function or self.in_loop)
        value = self._watch(call, "shown") if shown else self._descend(call)
        if (
            isinstance(call, ast.Call)
            and not self.in_loop
            and called_name(call) not in SHOWING_CALLS
        ):
            # The call may have filled its arguments. Looking at them here keeps the cell's value.
            for name in changed_names(node):
                site = self._site(node, "bound", name)
                value = probe_call("after", site, value, name)
        return [_with(node, value=value)]

    def _look_at(self, names: list[str], node: ast.stmt, role: Role) -> Iterator[ast.stmt]:
        for name in names:
            see = probe_call("see", self._site(node, role, name), ast.Name(name, ast.Load()))
            unbound = ast.ExceptHandler(ast.Name("NameError", ast.Load()), None, [ast.Pass()])
            yield ast.Try([ast.Expr(see)], [unbound], [], [])

    def _function(self, node: ast.FunctionDef) -> ast.FunctionDef:
        start = int(ast.get_docstring(node) is not None)
        while start < len(node.body) and isinstance(node.body[start], ast.Global | ast.Nonlocal):
            start += 1
        head, body = node.body[:start], node.body[start:]
        if not body:
            return node
        site = self._site(node, "inner")
        with self._inside(in_loop=False, in_function=True):
            watched = [ast.Expr(probe_call("enter", site)), *self.block(body)]
        switch = ast.If(ast.Name(hot_flag(site), ast.Load()), body, watched)
        return _with(node, body=[*head, ast.copy_location(switch, body[0])])

    def _loop(self, node: ast.For | ast.While) -> list[ast.stmt]:
        site = self._site(node, "inner")
        rest = f"__rest_{site}__"
        counters = changed_names(node.target) if isinstance(node, ast.For) else []
        source = self._descend(node.iter) if isinstance(node, ast.For) else probe_call("forever")
        with self._inside(in_loop=True, in_function=self.in_function):
            body = self.block(node.body)
        tail: ast.For | ast.While
        if isinstance(node, ast.For):
            target, tail = node.target, _with(node, iter=ast.Name(rest, ast.Load()))
        else:
            if node.orelse:
                return [node]
            target, tail = ast.Name(f"__turn_{site}__", ast.Store()), node
            body.insert(0, ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Break()], []))
        # A function may run in another thread or process, where no loop is to be stopped.
        may_leave = self.in_function or any(isinstance(each, EXITS) for each in walk(node))
        turns = probe_call("first_turns", ast.Name(rest, ast.Load()), may_leave)
        head = ast.For(target, turns, body, [with_fast_cells(tail, node, site)], None)
        results = [name for name in changed_names(node) if name not in counters]
        run = [
            ast.Assign([ast.Name(rest, ast.Store())], probe_call("iterate", source), None),
            ast.Try(
                [ast.copy_location(head, node)], [], [], [ast.Delete([ast.Name(rest, ast.Del())])]
            ),
        ]
        left = [
            *self._look_at(results, node, "bound"),
            # A table can be changed through another name for one of its rows.
            *self._look_at([] if self.in_loop else indexed_names(node, but=results), node, "inner"),
        ]
        # A loop that raises part-way is judged by what it leaves.
        return [
            ast.Try([ast.copy_location(each, node) for each in run], [], [], left or [ast.Pass()])
        ]

    # Expressions

    def _watch(self, node: ast.expr, role: Role, name: str = "") -> ast.expr:
        if isinstance(node, ast.Starred):
            return _with(node, value=self._watch(node.value, role))
        if role not in ("bound", "printed", "shown") and isinstance(
            node, ast.Constant | ast.Lambda
        ):
            return node
        if not name and isinstance(node, ast.Name | ast.Attribute):
            name = _source(node)
        site = self._site(node, role, name)
        return ast.copy_location(probe_call("see", site, self._parts(node)), node)

    def _descend(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Call | ast.BinOp):
            return self._watch(node, "inner")
        return self._parts(node)

    def _parts(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Call():
                return self._call(node)
            case ast.FormattedValue():
                return _with(node, value=self._watch(node.value, "shown"))
            case ast.BinOp(left=ast.Constant(value=str()), op=ast.Mod()):
                return _with(node, right=self._watch(node.right, "shown"))
            case ast.BinOp(op=ast.Sub()):
                left, right = (self._watch(side, "passed") for side in (node.left, node.right))
                return _with(node, left=left, right=right)
            case ast.Compare():
                left, *others = (
                    self._watch(side, "passed") for side in (node.left, *node.comparators)
                )
                return _with(node, left=left, comparators=others)
            case ast.Yield() if node.value:
                return _with(node, value=self._watch(node.value, "returned"))
            case ast.NamedExpr():
                return _with(node, value=self._watch(node.value, "bound", node.target.id))
            case ast.Lambda() | ast.Constant() | ast.Name():
                return node
            case _ if isinstance(node, COMPREHENSIONS):
                first, *inner = node.generators
                return _with(
                    node, generators=[_with(first, iter=self._descend(first.iter)), *inner]
                )
        fields: dict[str, Any] = {}
        for field, value in ast.iter_fields(node):
            if isinstance(value, ast.expr):
                fields[field] = self._descend(value)
            elif isinstance(value, list):
                fields[field] = [
                    self._descend(each) if isinstance(each, ast.expr) else each for each in value
                ]
        return _with(node, **fields)

    def _call(self, node: ast.Call) -> ast.expr:
        name = called_name(node)
        role: Role = "passed"
        if name in SHOWING_CALLS:
            role = "printed"
        elif name in FORMATTING_CALLS:
            role = "shown"
        elif name in DRAWING_CALLS:
            role = "drawn"

        def argument(value: ast.expr) -> ast.expr:
            # A plain name was seen when it was bound.
            return (
                value
                if role == "passed" and isinstance(value, ast.Name)
                else self._watch(value, role)
            )

        function = self._parts(node.func)
        if name in ("tensor", "as_tensor", "LongTensor") and len(node.args) == 1:
            function = probe_call("from_list", function)
        elif name == "round" and isinstance(node.func, ast.Attribute):
            function = _with(node.func, value=self._watch(node.func.value, "shown"))
        args = [argument(value) for value in node.args]
        keywords = [
            each if role == "printed" else _with(each, value=argument(each.value))
            for each in node.keywords
        ]
        if (
            role == "passed"
            and len(args) == 1
            and not isinstance(args[0], ast.Starred)
            and name not in ("len", "ord", "chr")
        ):
            site = self._site(node, "inner", name)
            call = _with(
                node, func=function, args=[probe_call("given", site, args[0])], keywords=keywords
            )
            return ast.copy_location(probe_call("got", site, call), node)
        return _with(node, func=function, args=args, keywords=keywords)

    def _site(self, node: ast.stmt | ast.expr, role: Role, name: str = "") -> int:
        number = getattr(node, "number", -1)
        return self.register(
            Place(number, node.lineno, role, name[:80], self.in_loop, self.in_function)
        )

    @contextmanager
    def _inside(self, in_loop: bool, in_function: bool) -> Iterator[None]:
        before = self.in_loop, self.in_function
        self.in_loop, self.in_function = in_loop, in_function
        yield
        self.in_loop, self.in_function = before


def hot_flag(site: int) -> str:
    """The builtin that is true while this function runs unwatched."""
    return f"__hot_{site}__"


def locate(tree: ast.AST, written: set[ast.AST]) -> None:
    """As `ast.fix_missing_locations`, but it does not look inside what the student has written."""
    waiting = [(tree, {"lineno": 1, "col_offset": 0, "end_lineno": 1, "end_col_offset": 0})]
    for node, outer in waiting:
        if node in written:
            continue
        fields = vars(node)
        if "lineno" in fields:
            outer = fields
        elif node._attributes:
            fields.update({name: outer[name] for name in node._attributes})
        for name in node._fields:
            if type(child := fields.get(name)) is list:
                waiting += [(each, outer) for each in child if isinstance(each, ast.AST)]
            elif name != "ctx" and isinstance(child, ast.AST):
                waiting.append((child, outer))


def _source(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ast.unparse(node)


def _with(node: Node, **fields: Any) -> Node:
    changed = type(node).__new__(type(node))  # `copy` takes ten times as long
    vars(changed).update(vars(node), **fields)
    return changed
