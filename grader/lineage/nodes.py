"""The graph of a run: a node for each operation, in each call and statement that performed it."""

import ast
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from grader.records.evidence import Step


@dataclass(frozen=True, eq=False)
class Statement:
    """One statement of the source, however often it ran."""

    unit: str
    number: int
    cell: int
    line: int
    tree: ast.stmt
    function: "Statement | None"  # the definition that holds it

    @property
    def key(self) -> tuple[str, int]:
        """The same in every run."""
        return self.unit, self.number

    @cached_property
    def constants(self) -> list[object]:
        """Its own, without those of the statements that it holds."""
        parts = [each for each in ast.iter_child_nodes(self.tree) if not isinstance(each, ast.stmt)]
        return [
            each.value
            for part in parts
            for each in ast.walk(part)
            if isinstance(each, ast.Constant)
        ]


@dataclass(eq=False)
class Node:
    order: int
    step: Step
    statement: Statement
    tree: ast.AST
    name: str = ""  # the variable whose state this is
    operations: frozenset[str] = frozenset()  # the call, operator and constants that it applies
    parents: set["Node"] = field(default_factory=set)
    callers: tuple[Statement, ...] = ()  # the outermost first
    is_input: bool = False  # it brings something into the notebook, as reading a file does
    is_unknown: bool = False  # bound out of sight, so it may depend on anything
    lacks_return: Statement | None = None  # a call whose None is used: the function's last line
    unbound: str = ""  # a name that nothing had bound
    is_misspelt: bool = False  # and one that was bound is nearly the same
    compared: tuple[frozenset["Node"], ...] = ()  # the sides of a comparison


@dataclass(eq=False)
class Flow:
    """What is known of a value: the nodes that it comes from, and its parts where they differ."""

    nodes: frozenset[Node] = frozenset()
    parts: dict[Hashable, "Flow"] = field(default_factory=dict)
    owner: "Flow | None" = None  # what it is a part of, or another name for
    code: ast.FunctionDef | ast.Lambda | ast.ClassDef | None = None  # an instance has its class's
    scopes: tuple[dict[str, "Flow"], ...] = ()  # where that code was defined, innermost first
    is_instance: bool = False
    is_module: bool = False


def merged(flows: Iterable[Flow]) -> frozenset[Node]:
    return frozenset().union(*(flow.nodes for flow in flows))


def ancestors(nodes: Iterable[Node], stop: Container[Node] = ()) -> set[Node]:
    """These nodes and all before them. Those in `stop` are included, but not looked behind."""
    found = set(waiting := list(nodes))
    for node in waiting:
        if node not in stop:
            waiting += (fresh := node.parents - found)
            found |= fresh
    return found
