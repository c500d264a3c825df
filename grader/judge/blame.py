"""The work that holds a mistake, and whether two wrong results have the same one."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from grader.judge.attempts import Attempt
from grader.judge.explanation import Explanation
from grader.kernel.probe.syntax import called_name, written_targets
from grader.lineage.nodes import Node, Statement, ancestors
from grader.records.evidence import Step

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
    def lacks_return(self) -> Statement | None:
        return next(filter(None, (node.lacks_return for node in self.nodes)), None)

    @cached_property
    def operations(self) -> frozenset[str]:
        return _operations(self.nodes)

    def is_repeat_of(self, earlier: "Blame", alike: bool) -> str | None:
        """How this repeats the earlier mistake: by "shared" code, one "error", or "written" out."""
        if self.lacks_return and _same(self.lacks_return, earlier.lacks_return):
            return "shared"
        if self.failure and earlier.failure:
            return self._fails_like(self.failure, earlier.failure)
        # A wrong value can make later code raise, but not for want of a name.
        if earlier.failure or any(node.unbound for node in self.nodes):
            return None
        if self._shares_code_with(earlier):
            return "shared"
        return "written" if not self.failure and self._is_written_like(earlier, alike) else None

    def calls_again(self, earlier: "Blame") -> bool:
        """Whether it comes from another call of the helper that made the earlier wrong value."""
        made = [node for node in earlier.nodes if node.statement.function and is_work(node)]
        steps, statements = {node.step.id for node in made}, {node.statement.key for node in made}
        return any(
            node.statement.key in statements and node.step.id not in steps
            for node in ancestors(self.attempt.nodes)
        )

    def has_unproven_call_of(self, earlier: "Blame") -> bool:
        """Whether both call a library's function that has given nothing right in this notebook."""
        calls = {called_name(node.tree) for node in self.nodes if isinstance(node.tree, ast.Call)}
        return bool((calls & earlier.operations).difference(*earlier._right_operations))

    def _fails_like(self, failure: Step, earlier: Step) -> str | None:
        assert failure.error and earlier.error
        is_in_helper = failure.place != (failure.cell, failure.line)
        if failure.place == earlier.place and is_in_helper:
            return "shared"
        if self._calls_what_does_not_exist():
            return None
        errors = {(each.type, each.message) for each in (failure.error, earlier.error)}
        return "error" if len(errors) == 1 else None

    def _shares_code_with(self, earlier: "Blame") -> bool:
        own = self.attempt.statement
        is_helper = own and (own.function or isinstance(own.tree, ast.FunctionDef))
        if own and is_helper and _same(own, earlier.attempt.statement):
            return True
        mine = {each.key for each in self.suspects if _computes(each, self.nodes)}
        return any(each.key in mine for each in earlier.suspects)

    def _is_written_like(self, earlier: "Blame", alike: bool) -> bool:
        seen = [each.attempt.observation for each in (self, earlier)]
        are_nan = all(each and each.identity == "nan" for each in seen)
        is_sound = {earlier.operations, self.operations} & self._right_operations
        if not alike or (is_sound and not are_nan):
            return False
        common, both = earlier.operations & self.operations, earlier.operations | self.operations
        is_like = common == earlier.operations or len(common) >= 0.6 * len(both)
        return len(common) > 1 and is_like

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
            isinstance(node.tree, ast.Call)
            and ast.unparse(node.tree.func).partition(".")[0] in names
            for node in self.nodes
        )


def _same(one: Statement, other: Statement | None) -> bool:
    """Even if they are from two runs."""
    return other is not None and one.key == other.key


def _operations(nodes: set[Node]) -> frozenset[str]:
    return frozenset(name for node in nodes for name in node.operations) - NEUTRAL


def _computes(statement: Statement, nodes: set[Node]) -> bool:
    """Unlike a constant, a size or a `print`, which results may share without a mistake."""
    own = [node for node in nodes if node.statement is statement]
    is_size = {name for node in own for name in node.operations} == {"len"}
    gives_value = written_targets(statement.tree) or isinstance(statement.tree, ast.Return)
    return bool(gives_value) and not is_size and any(node.parents for node in own)


def is_work(node: Node) -> bool:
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
