"""Lists the smallest changes to a statement: one operator, number, index, name or indent."""

import ast
import builtins
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from itertools import product
from typing import Literal

from grader.judge.explanation import Explanation
from grader.kernel.probe.syntax import (
    SHOWING_CALLS,
    called_name,
    changed_names,
    walk,
    written_targets,
)
from grader.lineage.nodes import Node, Statement

Kind = Literal["operator", "sign", "number", "index", "name", "indent", "copy", "return", "self"]
_Change = tuple[
    float, Kind, ast.stmt | ast.expr | ast.arg, str
]  # its cost, and what takes whose place

INDENT = "    "
LONGEST_LINE = 400
NAMES_TRIED = 6  # in place of each
# What an operator may have been meant to be, the likeliest first.
MEANT: dict[type[ast.AST], tuple[str, ...]] = {
    ast.Add: ("-", "*", "/"),
    ast.Sub: ("+",),
    ast.Mult: ("/", "+", "**", "@"),
    ast.Div: ("*", "//"),
    ast.FloorDiv: ("/",),
    ast.Pow: ("*",),
    ast.BitXor: ("**",),
    ast.Eq: ("!=", ">"),
    ast.NotEq: ("==",),
    ast.Gt: ("<", "==", ">="),
    ast.GtE: (">", "<"),
    ast.Lt: (">", "<="),
    ast.LtE: ("<", ">"),
    ast.In: ("not in",),
    ast.NotIn: ("in",),
}


@dataclass(frozen=True)
class Edit:
    """New lines for a cell's code as the probe gave it, which has one statement to a line."""

    statement: Statement
    kind: Kind
    lines: tuple[str, ...]  # from the statement's first line on
    cost: float  # the lower, the likelier

    @property
    def code(self) -> str:
        """On one line, without the brackets that only guard the splice."""
        text = "; ".join(line.strip() for line in "\n".join(self.lines).split("\n"))
        with suppress(SyntaxError):  # the heading of a block is no statement
            text = ast.unparse(ast.parse(text)).replace("\n", "; ")
        return ("indented differently, " if self.kind == "indent" else "") + text


@dataclass(frozen=True)
class Editor:
    statement: Statement
    code: list[str]  # the lines of its cell
    state: Explanation
    needs: set[Hashable]  # the keys of the values that the lost result follows from

    def edits(self) -> Iterator[Edit]:
        if len(self.code[self.statement.tree.lineno - 1]) > LONGEST_LINE:
            return
        changes = [
            *_of_statement(self.statement),
            *(each for part in self._parts for each in _of_expression(part)),
            *self._of_names(),
            *self._of_parameters(),
        ]
        for cost, kind, old, new in changes:
            if old.lineno == old.end_lineno == self.statement.tree.lineno:
                line = self.code[old.lineno - 1].encode()  # offsets count bytes
                spliced = line[: old.col_offset] + new.encode() + line[old.end_col_offset :]
                yield Edit(self.statement, kind, (spliced.decode(),), cost)
        yield from self._of_indent()
        yield from self._of_return()

    @cached_property
    def _parts(self) -> list[ast.expr]:
        """Its own expressions, without those of the statements that it holds."""
        parts = ast.iter_child_nodes(self.statement.tree)
        own = [each for part in parts if not isinstance(part, ast.stmt) for each in walk(part)]
        return [each for each in own if isinstance(each, ast.expr)]

    def _of_indent(self) -> Iterator[Edit]:
        tree = self.statement.tree
        own = self.code[tree.lineno - 1 : tree.end_lineno]
        if isinstance(tree, ast.FunctionDef | ast.ClassDef) or tree.lineno == 1:
            return
        above, below = self.code[tree.lineno - 2], self.code[tree.end_lineno :][:1]
        if _depth(above) > tree.col_offset:  # it follows a block, and may belong in it
            yield Edit(self.statement, "indent", tuple(INDENT + each for each in own), 1)
        is_last = _depth("".join(below)) < tree.col_offset <= _depth(above)
        if is_last and tree.col_offset > len(INDENT) * bool(self.statement.function):
            yield Edit(self.statement, "indent", tuple(each[len(INDENT) :] for each in own), 1)

    def _of_return(self) -> Iterator[Edit]:
        """For the last statement of a function that gives nothing back, though its call is used."""
        statement, tree = self.statement, self.statement.tree
        if not statement.function or all(
            node.lacks_return is not statement for node in self.state.lineage.nodes
        ):
            return
        results = [*written_targets(statement.function.tree)][::-1]
        if isinstance(tree, ast.Expr):
            is_shown = (
                isinstance(call := tree.value, ast.Call) and called_name(call) in SHOWING_CALLS
            )
            results[:0] = map(ast.unparse, getattr(call, "args", ()) if is_shown else [call])
        *own, last = self.code[tree.lineno - 1 : tree.end_lineno]
        for at, result in enumerate(results):
            ending = f"{last}\n{' ' * tree.col_offset}return {result}"
            yield Edit(statement, "return", (*own, ending), at / 4)

    def _of_names(self) -> Iterator[_Change]:
        lineage = self.state.lineage
        unbound = {node.unbound for node in lineage.nodes} - {""}
        callees = {each.func for each in self._parts if isinstance(each, ast.Call)}
        for name in [each for each in self._parts if isinstance(each, ast.Name)]:
            if isinstance(name.ctx, ast.Store):
                if name.id not in lineage.names_read:
                    for new in get_close_matches(name.id, {*unbound, *self._variables} - {name.id}):
                        yield 0.25, "name", name, new
            elif name.id in unbound:
                functions = [getattr(each.tree, "name", "") for each in lineage.definitions]
                known = {*self._variables, *functions, *dir(builtins), *lineage.names_read}
                for at, new in enumerate(get_close_matches(name.id, known - unbound, cutoff=0.5)):
                    yield at / 2, "name", name, new
            if name.id in {*self._variables, *unbound} and name not in callees:
                others = [
                    (cost - SequenceMatcher(None, name.id, new).ratio(), new)
                    for new, cost in self._variables.items()
                    if new != name.id
                ]
                extra = isinstance(name.ctx, ast.Store) - (name.id in unbound)
                for cost, new in sorted(others)[:NAMES_TRIED]:
                    yield 2 + cost + extra, "name", name, new

    def _of_parameters(self) -> Iterator[_Change]:
        """A function may use a global or a fixed number, and ignore what it is given."""
        if not (function := self.statement.function):
            return
        parts = walk(function.tree)
        parameters = [
            each.arg for each in parts if isinstance(each, ast.arg) and each.arg != "self"
        ]
        outer = self._variables.keys() - {*parameters, *changed_names(function.tree)}
        for part, new in product(self._parts, parameters):
            if isinstance(part, ast.Name) and part.id in outer:
                yield -0.5 if self._is_idle(new) else 0.75, "name", part, new
            elif isinstance(part, ast.Constant) and self._is_idle(new):
                yield -0.5, "number", part, new

    @cached_property
    def _variables(self) -> dict[str, float]:
        """Those in reach, each with how unlikely it is to have been meant."""
        lineage, statement = self.state.lineage, self.statement
        own = lineage.in_statement(statement)
        last, targets = own[-1].order if own else -1, getattr(statement.tree, "targets", ())
        bindings = [
            node
            for node in lineage.nodes[: last + 1]
            if isinstance(node.tree, ast.Name) and node.name and node.tree not in targets
            if node.statement.function in (None, statement.function)
        ]
        costs = {node.name: self._remoteness(node) for node in bindings}
        if function := statement.function:
            parameters = [each for each in walk(function.tree) if isinstance(each, ast.arg)]
            costs |= {each.arg: 0 if self._is_idle(each.arg) else 0.75 for each in parameters}
        beside = {each.id for each in self._parts if isinstance(each, ast.Name)}
        return {name: min(cost, 0.75) if name in beside else cost for name, cost in costs.items()}

    def _remoteness(self, binding: Node) -> float:
        own, other, state = self.statement, binding.statement, self.state
        is_near = (other.unit, other.function) == (own.unit, own.function)
        cost = 0.5 + abs(own.line - other.line) / 20 if is_near else 2
        around = [binding, *binding.parents, *state.lineage.uses([binding])]
        held = {check.key for node in around for check in state.landmarks.get(node, ())}
        if held & self.needs:
            cost = 0.25 if is_near else 1
        elif held:
            cost = min(cost, 1.5)
        return cost - 0.75 * self._is_idle(binding.name)

    def _is_idle(self, name: str) -> bool:
        if function := self.statement.function:
            uses = [each for each in walk(function.tree) if getattr(each, "id", "") == name]
            if uses or name not in self.state.lineage.names_read:
                return not any(isinstance(getattr(each, "ctx", None), ast.Load) for each in uses)
        return name not in self.state.lineage.names_read


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _code(tree: ast.AST) -> str:
    return f"({ast.unparse(tree)})"


def _of_statement(statement: Statement) -> Iterator[_Change]:
    tree = statement.tree
    is_nested = tree.col_offset > len(INDENT) * bool(statement.function)
    match tree:
        case ast.AugAssign(target, operator, value):
            others = ("+", "-", *MEANT.get(type(operator), ())[:1], "")
            for at, new in enumerate(dict.fromkeys(others)):
                yield at / 4, "operator", tree, f"{ast.unparse(target)} {new}= {ast.unparse(value)}"
        case ast.Assign([target], value) if is_nested or isinstance(value, ast.Constant):
            for new in ("+", "-") if is_nested else ("/",):
                yield 1, "operator", tree, f"{ast.unparse(target)} {new}= {ast.unparse(value)}"
        case ast.FunctionDef(args=ast.arguments(args=[first, *_])) if (
            is_nested and first.arg != "self"
        ):
            yield 0, "self", first, f"self, {ast.unparse(first)}"
        case ast.Assign(_, ast.Name() as other):  # two names for one table
            yield -1, "copy", other, f"__import__('copy').deepcopy({other.id})"
        case ast.Assign([_, _, *_] as targets, value):
            apart = [f"{ast.unparse(each)} = {ast.unparse(value)}" for each in targets]
            yield -1, "copy", tree, "; ".join(apart)
    if (
        isinstance(tree, ast.AugAssign)
        and isinstance(name := tree.target, ast.Name)
        and not is_nested
    ):
        yield 0, "copy", tree, f"{name.id} = {_code(ast.BinOp(name, tree.op, tree.value))}"
    result = tree.value if isinstance(tree, ast.Assign | ast.AugAssign | ast.Return) else None
    if isinstance(result, ast.Call | ast.BinOp | ast.IfExp | ast.Name):
        yield 1.5, "sign", result, f"-{_code(result)}"


def _of_expression(tree: ast.expr) -> Iterator[_Change]:
    match tree:
        case ast.BinOp(ast.List([row]), ast.Mult(), count) if not isinstance(row, ast.Constant):
            yield -1, "copy", tree, f"[{_code(row)} for _ in range({ast.unparse(count)})]"
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            for at, new in enumerate(MEANT.get(type(operator), ())):
                yield 0.5 + at / 4, "operator", tree, f"({_code(left)} {new} {_code(right)})"
        case ast.UnaryOp(ast.USub() | ast.Invert() | ast.Not(), operand):
            yield 1.25, "operator", tree, _code(operand)
        case ast.Constant(int(number)) if type(number) is int and number < 4:
            for new_number in {number + 1, abs(number - 1)}:
                yield 0.75 + (new_number > 1), "number", tree, str(new_number)
        case ast.Constant(int(number)) if type(number) is int and number < 10_000:  # too few
            yield 0.75, "number", tree, str(10 * number)
        case ast.Slice(lower, upper, None) if lower or upper:
            yield 0.75, "index", tree, ast.unparse(ast.Slice(upper, lower))
            if other := {"1:": ":-1", ":-1": "1:"}.get(ast.unparse(tree)):
                yield 0.75, "index", tree, other
        case ast.Subscript(table, ast.Tuple([row, column])):
            yield 0.5, "index", tree, f"{_code(table)}[{ast.unparse(column)}, {ast.unparse(row)}]"
        case ast.Subscript(ast.Subscript(table, row), column):
            yield 0.5, "index", tree, f"{_code(table)}[{ast.unparse(column)}][{ast.unparse(row)}]"
        case ast.Subscript(whole, index) if ast.unparse(index) in ("1", "-1"):  # without its colon
            for new in ("1:", ":-1"):
                yield 1.25, "index", tree, f"{_code(whole)}[{new}]"
        case ast.Call(_, arguments) if called_name(tree) in SHOWING_CALLS:
            for each in [each for each in arguments if isinstance(each, ast.Call | ast.BinOp)]:
                yield 2, "sign", each, f"-{_code(each)}"
