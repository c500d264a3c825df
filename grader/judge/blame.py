"""Finds the statement to change, and tells whether two wrong results have the same mistake."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from grader.judge.attempts import Attempt, attempts_in
from grader.judge.explanation import Explanation
from grader.kernel.probe.syntax import root_name, written_targets
from grader.lineage.nodes import Node, Statement, ancestors
from grader.records.evidence import Outline, Sequence, Step

Place = tuple[int, int]
# These pass a value on, or walk through one, and so are no part of a formula.
NEUTRAL = frozenset(
    (
        "print",
        "round",
        "format",
        "float",
        "int",
        "item",
        "tolist",
        "len",
        "range",
        "zip",
        "items",
        "get",
    )
)


@dataclass(frozen=True, eq=False)
class Blame:
    explanation: Explanation  # as it stood before this mistake was charged
    attempt: Attempt

    @cached_property
    def nodes(self) -> set[Node]:
        return self.explanation.own(self.attempt.nodes)

    @cached_property
    def failure(self) -> Step | None:
        """The first statement on the way to it that did not finish."""
        lineage = self.explanation.search.main.lineage
        failed = [node for node in self.nodes if node.step.error]
        first = min(failed, key=lambda node: node.order, default=None)
        return lineage.root_of(first.step, self.nodes) if first else None

    @cached_property
    def suspects(self) -> set[Statement]:
        """Its statements, less the helpers that have given a right result elsewhere."""
        return {node.statement for node in self.nodes} - {
            node.statement for node in self.explanation.cleared if node.statement.function
        }

    @cached_property
    def operations(self) -> frozenset[str]:
        return _operations(self.nodes)

    @cached_property
    def fix_at(self) -> Place:
        if self.failure:
            return place_of(self.failure)
        nodes = [node for node in self.nodes if node.statement in self.suspects]
        callers = self.attempt.nodes[-1].callers
        if self.attempt.is_number and callers and not any(map(_does_work, nodes)):
            return callers[0].cell, callers[0].line  # the helper is sound, so it was called wrongly
        nodes = nodes or [*self.nodes]
        # The first value that is plainly not right, else the result itself.
        wrong = [
            each.nodes[-1]
            for each in attempts_in(self.explanation)
            if each.observation
            and self.nodes.issuperset(each.nodes)
            and not isinstance(each.observation.value, Outline | Sequence)
            and not self.explanation.search.is_unchanged(each.observation)
        ]
        first = min(
            [each for each in wrong if each in nodes] or [max(nodes, key=lambda node: node.order)],
            key=lambda node: node.order,
        )
        made = [node for node in ancestors([first]) if node in nodes and _does_work(node)] or [
            first
        ]
        statement = max(made, key=lambda node: node.order).statement
        return statement.cell, statement.line

    def is_repeat_of(self, earlier: "Blame", alike: bool) -> str | None:
        """How this repeats the earlier mistake: by "shared" code, one "error", or "written" out."""
        error, other = (each.failure and each.failure.error for each in (self, earlier))
        if self.failure and error:
            if self._calls_what_does_not_exist():
                return None
            if earlier.failure and place_of(earlier.failure) == place_of(self.failure):
                return "shared"
            return (
                "error"
                if other and (other.type, other.message) == (error.type, error.message)
                else None
            )
        if other:
            return None
        statement = self.attempt.statement
        if statement and statement.function and _same(statement, earlier.attempt.statement):
            return "shared"
        mine = {(each.unit, each.number) for each in self.suspects if _is_work(each, self.nodes)}
        if any((each.unit, each.number) in mine for each in earlier.suspects):
            return "shared"
        values = [
            each.attempt.observation and each.attempt.observation.identity
            for each in (self, earlier)
        ]
        is_sound = {earlier.operations, self.operations} & self._right_operations
        if not alike or (is_sound and values != ["nan", "nan"]):
            return None
        common, both = earlier.operations & self.operations, earlier.operations | self.operations
        is_like = len(common) > 1 and (
            common == earlier.operations or len(common) >= 0.6 * len(both)
        )
        return "written" if is_like or (self.shapes & earlier.shapes) else None

    @cached_property
    def shapes(self) -> set[str]:
        """Its formulas with the names left out, less those that have given a right result."""
        sound = {node.statement for node in self.explanation.cleared}
        formulas = [
            each
            for each in self.suspects
            if len(_operations({node for node in self.nodes if node.statement is each})) > 0
        ]
        return set(map(_shape, formulas)) - set(map(_shape, sound))

    @cached_property
    def _right_operations(self) -> set[frozenset[str]]:
        marks, search = self.explanation.landmarks, self.explanation.search
        return {
            _operations(ancestors([node], marks.keys() - {node}) - (marks.keys() - {node}))
            for node, checks in marks.items()
            if any(
                each.sort in ("table", "number")
                and search.follows_text(each)
                and search.matches(each)
                for each in checks
            )
        }

    def _calls_what_does_not_exist(self) -> bool:
        steps = [step for step in (self.failure, self.attempt.step) if step and step.error]
        names = {
            name
            for step in steps
            if step.error and step.error.type == "NameError"
            for name in re.findall(r"'(\w+)'", step.error.message)[:1]
        }
        return any(
            isinstance(node.tree, ast.Call) and root_name(node.tree.func) in names
            for node in self.nodes
        )


def place_of(failure: Step) -> Place:
    """The innermost line of the notebook's own at which it failed."""
    for frame in reversed(failure.error.frames if failure.error else ()):
        if cell := re.fullmatch(r"<cell (\d{1,6})>", frame.file):
            return int(cell[1]), frame.line
    return failure.cell, failure.line


def _same(one: Statement, other: Statement | None) -> bool:
    """Even if they are from two runs."""
    return other is not None and (one.unit, one.number) == (other.unit, other.number)


def _shape(statement: Statement) -> str:
    parts = [
        each for each in ast.iter_child_nodes(statement.tree) if not isinstance(each, ast.stmt)
    ]
    return re.sub(r"Name\('\w+'", "Name(", " ".join(ast.dump(each, False) for each in parts))


def _operations(nodes: set[Node]) -> frozenset[str]:
    return frozenset(name for node in nodes for name in node.operations) - NEUTRAL


def _does_work(node: Node) -> bool:
    """Unlike a name, a loop's heading, or a call that only hands on what a helper returned."""
    tree = node.statement.tree
    is_call_of_own = any(
        parent.callers[-1:] == (node.statement,) and parent.statement.function
        for parent in node.parents
    )
    return (
        not isinstance(tree, ast.For | ast.While | ast.If)
        and not is_call_of_own
        and bool(
            node.operations - NEUTRAL
            or (
                isinstance(getattr(node.tree, "ctx", None), ast.Store)
                and not isinstance(node.tree, ast.Name)
            )
        )
    )


def _is_work(statement: Statement, nodes: set[Node]) -> bool:
    """Unlike a constant or a `print`, which two results may share without a mistake in it."""
    return any(node.statement is statement and node.parents for node in nodes) and (
        bool(written_targets(statement.tree)) or isinstance(statement.tree, ast.Return)
    )
