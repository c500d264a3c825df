"""Follows a run's statements in order, with flows in place of values, to build its graph.

A student's function is followed anew at each call, so that two calls keep their arguments apart.
Both arms of a branch are taken, so an edge means "may depend".
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import islice

from grader.kernel.probe.syntax import SHOWING_CALLS, called_name, numbered
from grader.lineage.nodes import Flow, Node, Statement, merged
from grader.records.evidence import Evidence, Source

MAX_NODES = 40_000  # past this, calls are no longer followed
MAX_CALL_DEPTH = 8
GIVEN_NAMES = frozenset((*dir(builtins), "get_ipython", "display"))
READING_CALLS = ("open", "read", "load", "urlopen", "upload", "fromfile", "genfromtxt", "getoutput")
DYNAMIC_CALLS = ("eval", "exec", "globals", "locals", "vars")
# Library functions that change their first argument. So do those whose name ends in `_`.
IN_PLACE_CALLS = ("at", "shuffle", "fill_diagonal", "put", "putmask", "place", "copyto", "setattr")
# torch's, which give back the module that they are called on.
HANDING_BACK = ("to", "cuda", "cpu", "float", "double", "eval", "train", "compile")
COMPARING_CALLS = ("close", "equal", "approx")
Function = ast.FunctionDef | ast.Lambda


@dataclass
class _Frame:
    scopes: tuple[dict[str, Flow], ...]
    calls: tuple[ast.AST, ...] = ()
    callers: tuple[Statement, ...] = ()
    conditions: frozenset[Node] = frozenset()  # what decides whether this code runs
    may_skip: bool = False  # so a name may keep its earlier value
    in_loop: bool = False
    outer_names: set[str] = field(default_factory=set)
    returned: list[Flow] = field(default_factory=list)
    breaks: set[Node] = field(default_factory=set)  # what decides when its loop is left


class Interpreter:
    def __init__(self, evidence: Evidence) -> None:
        self.trees: dict[tuple[str, int], ast.AST] = {}
        self.statements: dict[ast.AST, Statement] = {}  # the one that holds each piece of syntax
        self.nodes: dict[Hashable, Node] = {}
        self.at: dict[tuple[str, ast.AST, str], list[Node]] = defaultdict(list)
        bodies = {source.unit: self._parse(source) for source in evidence.sources}
        self._watched: dict[ast.AST | None, set[str]] = defaultdict(set)
        self._patched: dict[tuple[ast.AST | None, str, str], set[str]] = defaultdict(set)
        for each in evidence.observations:
            tree = self.trees.get((each.site.unit, each.site.node))
            if each.site.role in ("mended", "supplied"):
                self._patched[tree, each.step.id, each.site.role].add(each.site.name)
            else:
                self._watched[tree].add(each.site.name)
        self._globals: dict[str, Flow] = {}
        self._own_modules: dict[str, Flow] = {}
        self._star_import = False
        self._turns, self._calls = evidence.mended, defaultdict[Hashable, list[Hashable]](list)
        for self._step in evidence.steps:
            own = self.trees.get((self._step.unit, self._step.node))
            with suppress(RecursionError):
                for source in evidence.sources:
                    if source.within == self._step.id:
                        names = self._own_modules if source.is_module else self._globals
                        self._block(bodies[source.unit], _Frame((names,)))
                if isinstance(own, ast.stmt):
                    self._run(own, _Frame((self._globals,), may_skip=bool(self._step.error)))

    def _parse(self, source: Source) -> list[ast.stmt]:
        try:
            module = ast.parse(source.code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return []
        if len(trees := numbered(module)) != len(source.lines):
            return []
        for number, tree in enumerate(trees):  # each comes after the statement that holds it
            self.trees[source.unit, number] = tree
            if isinstance(tree, ast.stmt):
                outer = self.statements.get(tree)
                function = outer and (outer if isinstance(outer.tree, Function) else outer.function)
                own = Statement(
                    source.unit, number, source.cell, source.lines[number], tree, function
                )
                self.statements.update(dict.fromkeys(ast.walk(tree), own))
        return module.body

    def _node(self, tree: ast.AST, frame: _Frame, parents: frozenset[Node], name: str = "") -> Node:
        key = self._step.id, frame.calls, tree, name
        if not (node := self.nodes.get(key)):
            node = self.nodes[key] = Node(
                len(self.nodes), self._step, self.statements[tree], tree, name, _operations(tree)
            )
            node.callers = frame.callers
            self.at[self._step.id, tree, name].append(node)
        node.parents |= (parents | frame.conditions) - {node}
        return node

    # Statements

    def _block(self, body: list[ast.stmt], frame: _Frame) -> None:
        for statement in body:
            self._run(statement, frame)

    def _run(self, tree: ast.stmt, frame: _Frame) -> None:
        self._put_right(tree, "supplied", frame)
        self._perform(tree, frame)
        for name in sorted(self._watched.get(tree, set()) - {""}):
            if flow := self._find(name, frame):
                self._note_state(flow, name, tree, frame)
        self._put_right(tree, "mended", frame)

    def _put_right(self, tree: ast.stmt, role: str, frame: _Frame) -> None:
        for name in sorted(self._mended(tree, role, frame) - {""}):
            root, _, part = name.partition(".")
            old = self._find(root, frame) or Flow()
            new = self._right_value(tree, frame, name)
            if name.isidentifier():
                frame.scopes[0][name] = new
            else:
                old.parts[part], old.nodes = new, old.nodes | new.nodes

    def _mended(self, tree: ast.AST, role: str, frame: _Frame) -> set[str]:
        """The names that a repair put right here, in this one of the step's calls."""
        if not (names := self._patched.get((tree, self._step.id, role), set())):
            return names
        statement, calls = self.statements[tree], self._calls[self._step.id, tree]
        calls += [frame.calls] * (frame.calls not in calls)
        turns = self._turns.get((self._step.id, statement.unit, statement.number), ())
        return names if frame.in_loop or -1 in turns or calls.index(frame.calls) in turns else set()

    def _right_value(self, tree: ast.AST, frame: _Frame, name: str = "") -> Flow:
        node = self._node(tree, frame, frozenset(), f"{name}=")
        node.is_input = True
        return Flow(frozenset([node]))

    def _perform(self, tree: ast.stmt, frame: _Frame) -> None:
        match tree:
            case ast.Assign(targets, value):
                flow = self._value(value, frame)
                for target in targets:
                    self._bind(target, flow, frame)
                if len(targets) > 1 and not isinstance(value, ast.Constant):  # one object
                    names = [self._find(ast.unparse(each), frame) or Flow() for each in targets]
                    for one, other in zip(names, [*names[1:], names[0]], strict=True):
                        one.owner = other
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._bind(target, self._value(value, frame), frame)
            case ast.AugAssign(target, _, value):
                old, step = self._value(target, frame), self._value(value, frame)
                self._change(old, self._node(tree, frame, old.nodes | step.nodes))
            case ast.Return(ast.expr() as value) | ast.Expr(ast.Yield(ast.expr() as value)):
                flow = self._value(value, frame)
                frame.returned.append(
                    replace(flow, nodes=flow.nodes | frame.conditions) if frame.may_skip else flow
                )
            case ast.Break():
                frame.breaks.update(frame.conditions)
            case ast.Expr(value):
                self._value(value, frame, for_effect=True)
            case ast.FunctionDef() | ast.ClassDef():
                defaults = [] if isinstance(tree, ast.ClassDef) else tree.args.defaults
                parts: dict[Hashable, Flow] = {each: self._value(each, frame) for each in defaults}
                frame.scopes[0][tree.name] = Flow(parts=parts, code=tree, scopes=frame.scopes)
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    self._star_import |= alias.name == "*"
                    frame.scopes[0].update(self._own_modules if alias.name == "*" else {})
                    frame.scopes[0][alias.asname or alias.name.partition(".")[0]] = (
                        self._own_modules.get(alias.name)
                        or Flow(parts={**self._own_modules}, is_module=True)  # type: ignore[dict-item]
                        if not self._step.error
                        else Flow(frozenset([self._node(tree, frame, frozenset())]))
                    )
            case ast.Global(names) | ast.Nonlocal(names):
                frame.outer_names.update(names)
            case ast.With(items, body):
                for item in items:
                    flow = self._value(item.context_expr, frame)
                    if item.optional_vars:
                        self._bind(item.optional_vars, flow, frame)
                self._block(body, frame)
            case ast.For() | ast.While():
                self._loop(tree, frame)
            case ast.If(test, body, orelse):
                self._block([*body, *orelse], self._under(self._value(test, frame).nodes, frame))
            case ast.Try(body, handlers, orelse, finalbody):
                start = len(self.nodes)
                self._block([*body, *orelse], replace(frame, may_skip=True))
                inner = self._under(frozenset(list(self.nodes.values())[start:]), frame)
                for handler in handlers:
                    frame.scopes[0][handler.name or ""] = Flow(inner.conditions)
                    self._block(handler.body, inner)
                self._block(finalbody, frame)
            case ast.Match(subject, cases):
                inner = self._under(self._value(subject, frame).nodes, frame)
                self._block([each for case in cases for each in case.body], inner)
            case ast.Assert(test):
                self._value(test, frame)

    def _under(self, conditions: frozenset[Node], frame: _Frame) -> _Frame:
        return replace(frame, conditions=frame.conditions | conditions, may_skip=True)

    def _loop(self, tree: ast.For | ast.While, frame: _Frame) -> None:
        for _ in range(1 if frame.in_loop else 2):  # a second turn sees what the first one wrote
            flow = self._value(tree.iter if isinstance(tree, ast.For) else tree.test, frame)
            inner = replace(
                frame, conditions=frame.conditions | flow.nodes, in_loop=True, breaks=set()
            )
            if isinstance(tree, ast.For):
                self._bind(tree.target, Flow(flow.nodes, owner=flow), inner)
            self._block([*tree.body, *tree.orelse], inner)
        if inner.breaks and isinstance(tree, ast.For):
            self._bind(tree.target, Flow(frozenset(inner.breaks)), inner)

    def _note_state(self, flow: Flow, name: str, tree: ast.AST, frame: _Frame) -> None:
        """The probe looked at this name here, so what comes later derives from what it saw."""
        if not flow.is_module and name.count(".") < 2:
            flow.nodes = frozenset([self._node(tree, frame, flow.nodes, name)])
            for key, part in flow.parts.items():
                if flow.is_instance:
                    self._note_state(part, f"{name}.{key}", tree, frame)
                elif isinstance(key, str) and "[" not in name:
                    self._note_state(part, f"{name}[{key!r}]", tree, frame)

    def _bind(self, target: ast.expr, flow: Flow, frame: _Frame) -> None:
        match target:
            case ast.Name(name):
                outer = [each for each in frame.scopes[1:] if name in each] or [frame.scopes[-1]]
                scope = outer[0] if name in frame.outer_names else frame.scopes[0]
                if frame.may_skip and (old := scope.get(name)) and not flow.code:
                    flow = Flow(flow.nodes | old.nodes, flow.parts, flow.owner)
                node = self._node(target, frame, flow.nodes, name)
                scope[name] = replace(flow, nodes=frozenset([node]), is_module=False)
            case ast.Tuple(targets) | ast.List(targets):
                for at, each in enumerate(targets):
                    whole = Flow(flow.nodes, owner=flow.owner)
                    self._bind(each, flow.parts.get(at, whole), frame)
            case ast.Starred(value):
                self._bind(value, flow, frame)
            case ast.Attribute(value) | ast.Subscript(value):
                holder = self._value(value, frame)
                index = (
                    self._value(target.slice, frame) if isinstance(target, ast.Subscript) else flow
                )
                own = self._node(target, frame, flow.nodes | index.nodes)
                self._change(holder, self._node(target, frame, frozenset([own]), "whole"))
                if isinstance(key := _key(target), str):
                    holder.parts[key] = replace(flow, nodes=frozenset([own]), owner=holder)

    def _change(self, flow: Flow | None, node: Node) -> None:
        """The value was changed in place, and with it whatever it is a part of."""
        for _ in range(MAX_CALL_DEPTH):
            if not flow or flow.is_module:
                return
            for name in {each.unbound for each in flow.nodes} - {""}:
                self._globals.setdefault(name, flow)  # it was filled, though never made
            node.parents |= flow.nodes - {node} if not flow.is_instance else set()
            flow.nodes = frozenset([node]) | (flow.nodes if flow.is_instance else frozenset())
            for at in [key for key in flow.parts if isinstance(key, int)]:
                del flow.parts[at]
            flow = flow.owner

    # Expressions

    def _find(self, name: str, frame: _Frame) -> Flow | None:
        return next((scope[name] for scope in frame.scopes if name in scope), None)

    def _value(self, tree: ast.expr, frame: _Frame, for_effect: bool = False) -> Flow:
        match tree:
            case ast.Name(name):
                return self._name(tree, name, frame)
            case ast.Constant() if tree not in self._watched:
                return Flow()
            case ast.Call():
                return self._call(tree, frame, for_effect)
            case ast.Lambda():
                return Flow(code=tree, scopes=frame.scopes)
            case ast.NamedExpr(target, value):
                self._bind(target, flow := self._value(value, frame), frame)
                return flow
            case ast.Attribute(value) | ast.Subscript(value):
                return self._part(tree, self._value(value, frame), frame)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                frame = replace(frame, scopes=({}, *frame.scopes), outer_names=set())
                for each in tree.generators:
                    self._bind(each.target, source := self._value(each.iter, frame), frame)
                    tests = merged(self._value(test, frame) for test in each.ifs)
                    frame = replace(frame, conditions=frame.conditions | source.nodes | tests)
        inner = [each for each in ast.iter_child_nodes(tree) if isinstance(each, ast.expr)]
        flows = {each: self._value(each, frame) for each in inner}
        node = self._node(tree, frame, merged(flows.values()))
        if isinstance(tree, ast.Compare) or isinstance(getattr(tree, "op", None), ast.Sub):
            node.compared = tuple(flow.nodes for flow in flows.values())
        parts: dict[Hashable, Flow] = {}
        if isinstance(tree, ast.Tuple | ast.List):
            parts = dict(enumerate(flows.values()))
        elif isinstance(tree, ast.Dict):
            pairs = zip(tree.keys, tree.values, strict=True)
            parts = {key.value: flows[each] for key, each in pairs if isinstance(key, ast.Constant)}
        return Flow(frozenset([node]), parts)

    def _name(self, tree: ast.Name, name: str, frame: _Frame) -> Flow:
        if flow := self._find(name, frame):
            if isinstance(tree.ctx, ast.Store) or flow.is_module:
                return flow
            watched = tree in self._watched
            nodes = frozenset([self._node(tree, frame, flow.nodes)]) if watched else flow.nodes
            return replace(flow, nodes=nodes, owner=flow)
        if name in GIVEN_NAMES or (self._star_import and not self._step.error):
            return Flow(is_module=True)
        node = self._node(tree, frame, frozenset())
        if self._step.error:
            self._note_unbound(node, name, frame)
        else:
            node.is_unknown = True
        return Flow(frozenset([node]))

    def _note_unbound(self, node: Node, name: str, frame: _Frame) -> None:
        """A name that nothing bound stands for one like it or, in a function, for its arguments."""
        known = {each: flow for scope in reversed(frame.scopes) for each, flow in scope.items()}
        nearest = [known[each] for each in get_close_matches(name, known, n=1, cutoff=0.85)]
        node.unbound, node.is_misspelt = name, bool(nearest)
        node.parents |= merged(nearest or (frame.scopes[0].values() if frame.calls else ())) - {
            node
        }

    def _part(self, tree: ast.Attribute | ast.Subscript, whole: Flow, frame: _Frame) -> Flow:
        if method := _method(whole, key := _key(tree)):
            if not any("property" in ast.unparse(each) for each in method.decorator_list):
                return Flow(whole.nodes, owner=whole, code=method, scopes=whole.scopes)
            return self._enter(Flow(code=method, scopes=whole.scopes), tree, [whole], {}, frame)
        if part := whole.parts.get(key):
            return replace(part, nodes=frozenset([self._node(tree, frame, part.nodes)]), owner=part)
        if whole.is_module and tree not in self._watched:
            return Flow(is_module=True)
        index = self._value(tree.slice, frame) if isinstance(tree, ast.Subscript) else whole
        return Flow(frozenset([self._node(tree, frame, whole.nodes | index.nodes)]), owner=whole)

    def _call(self, tree: ast.Call, frame: _Frame, for_effect: bool) -> Flow:
        callee, name = self._value(tree.func, frame), called_name(tree)
        args = [self._value(each, frame) for each in tree.args]
        named = {each.arg or "": self._value(each.value, frame) for each in tree.keywords}
        given = [*args, *named.values()]
        if result := self._follow(callee, tree, args, named, frame):
            node = self._node(tree, frame, result.nodes)
            if isinstance(code := callee.code, ast.FunctionDef) and not (
                for_effect or _returns(code)
            ):
                node.lacks_return = self.statements[code.body[-1]]
            return replace(result, nodes=frozenset([node]))
        module = args[0] if name == "compile" and args else callee.owner
        if name in HANDING_BACK and module and module.is_instance:
            return replace(module, nodes=frozenset([self._node(tree, frame, module.nodes)]))
        # A library may call back any function that it is given.
        data = Flow(callee.nodes | merged(given))
        results = [self._follow(each, tree, [data] * 4, {}, frame) for each in given]
        node = self._node(tree, frame, data.nodes | merged(filter(None, results)))
        node.is_input |= name.startswith(READING_CALLS)
        node.is_unknown |= name in DYNAMIC_CALLS and callee.is_module
        if any(word in name.lower() for word in COMPARING_CALLS):
            node.compared = tuple(flow.nodes for flow in given)
        if for_effect and name not in SHOWING_CALLS:
            in_place = args and (name in IN_PLACE_CALLS or name.endswith("_"))
            self._change(args[0] if callee.is_module and in_place else callee.owner, node)
        rows = name in ("enumerate", "zip", "items", "values", "setdefault", "get")
        return Flow(
            frozenset([node]), owner=(callee.owner or next(iter(args), None)) if rows else None
        )

    def _follow(
        self, callee: Flow, call: ast.Call, args: list[Flow], named: dict[str, Flow], frame: _Frame
    ) -> Flow | None:
        """The result of calling the student's own code. None for anything else."""
        if isinstance(code := callee.code, Function):
            holder = callee.owner
            static = any(
                "static" in ast.unparse(each) for each in getattr(code, "decorator_list", ())
            )
            is_method = holder and holder.code is not code and not static
            return self._enter(
                callee, call, [holder, *args] if holder and is_method else args, named, frame
            )
        if not code:
            return None
        data = callee.nodes | merged([*args, *named.values()])
        names = ("__call__", "forward") if callee.is_instance else ("__init__", "__post_init__")
        method = next(filter(None, (_method(callee, name) for name in names)), None)
        own = callee if callee.is_instance else Flow(data, {}, None, code, callee.scopes, True)
        if not method:
            return Flow(data) if callee.is_instance else own
        result = self._enter(
            Flow(code=method, scopes=callee.scopes), call, [own, *args], named, frame
        )
        return result if callee.is_instance else own

    def _enter(
        self, callee: Flow, call: ast.AST, args: list[Flow], named: dict[str, Flow], frame: _Frame
    ) -> Flow:
        code, everything = callee.code, Flow(merged([*args, *named.values()]))
        assert isinstance(code, Function)
        if len(frame.calls) > MAX_CALL_DEPTH or call in frame.calls or len(self.nodes) > MAX_NODES:
            self._node(call, frame, everything.nodes).is_unknown = call not in frame.calls
            return everything
        names = [each.arg for each in (*code.args.posonlyargs, *code.args.args)]
        defaults = dict(
            zip(names[::-1], map(callee.parts.get, code.args.defaults[::-1]), strict=False)
        )
        spread = isinstance(call, ast.Call) and (
            "" in named or any(isinstance(each, ast.Starred) for each in call.args)
        )
        scope = {each.arg: everything for each in ast.walk(code.args) if isinstance(each, ast.arg)}
        if not spread:
            scope |= {name: flow or Flow() for name, flow in defaults.items()}
            scope |= dict(zip(names, args, strict=False)) | named
        callers = (*frame.callers, self.statements[call])
        inner = _Frame((scope, *callee.scopes), (*frame.calls, call), callers, frame.conditions)
        inner.in_loop = frame.in_loop
        if isinstance(code, ast.Lambda):
            return self._value(code.body, inner)
        start = len(self.nodes)
        self._block(code.body, inner)
        if self._mended(code, "mended", inner):
            return self._right_value(code, inner)
        if not inner.returned:  # if its result is used, it was meant to return what it made last
            return Flow(frozenset(islice(self.nodes.values(), start, None)))
        return inner.returned[0] if len(inner.returned) == 1 else Flow(merged(inner.returned))


def _returns(function: ast.FunctionDef) -> bool:
    exits = (ast.Return, ast.Yield, ast.YieldFrom)
    return any(isinstance(each, exits) and each.value for each in ast.walk(function))


def _key(tree: ast.Attribute | ast.Subscript) -> Hashable:
    return (
        tree.attr
        if isinstance(tree, ast.Attribute)
        else getattr(tree.slice, "value", None)
        if isinstance(tree.slice, ast.Constant)
        else None
    )


def _method(flow: Flow, name: Hashable) -> ast.FunctionDef | None:
    """Of the student's own class, or of another of theirs that it extends."""
    classes = [flow.code] if isinstance(flow.code, ast.ClassDef) else []
    for code in classes:
        for each in code.body:
            if isinstance(each, ast.FunctionDef) and each.name == name:
                return each
        bases = [flow.scopes[-1].get(ast.unparse(base), flow).code for base in code.bases]
        classes += [
            each for each in bases if isinstance(each, ast.ClassDef) and each not in classes
        ]
    return None


def _operations(tree: ast.AST) -> frozenset[str]:
    operators = [*getattr(tree, "ops", ()), *filter(None, [getattr(tree, "op", None)])]
    names = [type(each).__name__ for each in operators]
    operands: list[ast.AST] = list(ast.iter_child_nodes(tree)) if operators else []
    if isinstance(tree, ast.Call):
        names, operands = [called_name(tree)], [*tree.args, *(each.value for each in tree.keywords)]
    numbers = [each.value for each in operands if isinstance(each, ast.Constant)]
    return frozenset((*names, *(repr(each) for each in numbers if isinstance(each, int | float))))
