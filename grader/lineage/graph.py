"""Questions about where a value came from. An answer can rule a thing out, but never proves it."""

import ast
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from grader.lineage.interpreter import Interpreter
from grader.lineage.nodes import Node, Statement, ancestors
from grader.records.evidence import Evidence, Observation, Step

SEARCHING_CALLS = ("index", "find", "get_loc")


class Lineage:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._graph = Interpreter(evidence)
        self.nodes = list(self._graph.nodes.values())
        self._behind: dict[tuple[Node, ...], set[Node]] = {}
        self._turns = Counter(each.place for each in evidence.observations)
        for each in evidence.observations:
            if each.is_data:
                for node in self.nodes_of(each):
                    node.is_input = True

    def nodes_of(self, observation: Observation) -> tuple[Node, ...]:
        """Where it was made. Several nodes if it may be from any of several calls."""
        site, step = observation.site, observation.step
        if not (tree := self._graph.trees.get((site.unit, site.node))):
            return ()
        at, name = self._graph.at, site.name if isinstance(tree, ast.stmt) else ""
        name += "=" * (site.role in ("mended", "supplied"))
        nodes = at.get((step.id, tree, name + observation.path)) or at.get((step.id, tree, name))
        is_output = observation.from_output or getattr(observation.value, "kind", "") == "printed"
        if is_output or not nodes:  # it is known only by the statement that it came from
            own, statement = self.in_step(step), self._graph.statements[tree]
            whole = statement.function is None and statement.number == step.node
            return tuple([node for node in own if node.statement is statement and not whole] or own)
        one_each = len(nodes) == self._turns[observation.place]
        return (nodes[observation.turn % len(nodes)],) if one_each else tuple(nodes)

    def behind(self, observation: Observation) -> set[Node]:
        nodes = self.nodes_of(observation)
        if nodes not in self._behind:
            self._behind[nodes] = ancestors(nodes)
        return self._behind[nodes]

    def after(self, nodes: Iterable[Node]) -> set[Node]:
        """All that may have been computed from these nodes."""
        found: set[Node] = set()
        for node in (waiting := list(nodes)):
            waiting += (fresh := self._children.get(node, set()) - found)
            found |= fresh
        return found

    def uses(self, nodes: Iterable[Node]) -> set[Node]:
        """What was computed directly from these nodes."""
        return {each for node in nodes for each in self._children.get(node, ())}

    def is_unknown(self, observation: Observation) -> bool:
        behind = self.behind(observation)
        return not behind or any(node.is_unknown for node in behind)

    def derives(self, later: Observation, *earlier: Observation) -> bool:
        """Whether `later` may have been computed from any of these."""
        behind = self.behind(later)
        return self.is_unknown(later) or any(
            not (nodes := self.nodes_of(each)) or not behind.isdisjoint(nodes) for each in earlier
        )

    def is_literal(self, observation: Observation) -> bool:
        """Whether it follows from nothing but what is written in the code."""
        return bool(behind := self.behind(observation)) and _are_literal(behind)

    def is_compared(self, observation: Observation) -> bool:
        """Whether this is a constant that the notebook sets beside something that it computed."""
        return not self._targets.isdisjoint(self.behind(observation))

    def is_shown(self, observation: Observation) -> bool:
        """Whether it was shown, or went into something that was."""
        return observation.shown or not self._shown.isdisjoint(self.nodes_of(observation))

    def is_behind_output(self, node: Node) -> bool:
        return node in self._shown

    def is_searched(self, observation: Observation) -> bool:
        """Whether the code looks up a position in it, which makes a list a way to ids."""
        searches = [
            node
            for node in self.nodes
            if getattr(node.tree, "attr", "") in SEARCHING_CALLS
            or "searchsorted" in node.operations
        ]
        return not ancestors(searches).isdisjoint(self.nodes_of(observation))

    def calls(self, observation: Observation) -> set[str]:
        """The functions and operators on the way to it."""
        return {name for node in self.behind(observation) for name in node.operations}

    def written_for(self, observation: Observation) -> list[str]:
        """The strings that are written in the statements that it comes from."""
        return [each for each in self._constants(self.behind(observation)) if isinstance(each, str)]

    def numbers_for(self, observation: Observation | None = None) -> set[float]:
        """The numbers that are written in the statements that it comes from, or in any."""
        return self.numbers_in(self.behind(observation) if observation else self.nodes)

    def numbers_in(self, nodes: Iterable[Node]) -> set[float]:
        written = self._constants(nodes)
        return {each for each in written if isinstance(each, int | float) and abs(each) < 1e30}

    @staticmethod
    def _constants(nodes: Iterable[Node]) -> list[object]:
        return [
            each for statement in {node.statement for node in nodes} for each in statement.constants
        ]

    def statement(self, unit: str, number: int) -> Statement | None:
        tree = self._graph.trees.get((unit, number))
        return self._graph.statements[tree] if tree else None

    def root_of(self, failed: Step, nodes: set[Node] | None = None) -> Step:
        """The first failure that this one follows from, or itself."""
        behind = ancestors(self.in_step(failed)) if nodes is None else nodes
        earlier = [
            node
            for node in behind
            if node.step.error and node.step is not failed and self._left_undone(node.step, failed)
        ]
        if earlier:
            return self.root_of(min(earlier, key=lambda node: node.order).step)
        # A name that is never bound may be in a cell that does not parse.
        unbound = {node.unbound for node in self.in_step(failed)} - {""}
        for step in self.evidence.steps:
            source = (
                self.evidence.unparsed.get(step.cell, "") if step.error and not step.unit else ""
            )
            if step.cell < failed.cell and unbound.intersection(re.findall(r"\w+", source)):
                return step
        return failed

    def _left_undone(self, earlier: Step, later: Step) -> bool:
        steps = self.evidence.steps
        return steps.index(earlier) < steps.index(later)

    def failed_statements(self, step: Step) -> list[Statement]:
        """The top-level statement, if it failed, then the one in each function that it was in."""
        if not (step.error and (own := self.statement(step.unit, step.node))):
            return []
        statements = [own]
        for frame in step.error.frames[1:]:
            inner = [
                each
                for each in dict.fromkeys(node.statement for node in self.in_step(step))
                if each.function and f"<cell {each.cell}>" == frame.file and each.line <= frame.line
            ]
            if last := max(inner, key=lambda each: each.line, default=None):
                assert last.function
                holder = next(
                    each
                    for each in getattr(last.function.tree, "body", ())
                    if last.tree in set(ast.walk(each))
                )
                statements.append(self._graph.statements[holder])
        return list(dict.fromkeys(statements))

    def in_step(self, step: Step) -> list[Node]:
        return self._by_step.get(step.id, [])

    def in_statement(self, statement: Statement) -> list[Node]:
        """For a function, those of its body."""
        return [
            node for node in self.nodes if statement in (node.statement, node.statement.function)
        ]

    def statements_naming(self, name: str) -> set[Statement]:
        names = [each for each in self._graph.trees.values() if getattr(each, "id", "") == name]
        return {self._graph.statements[each] for each in names}

    @cached_property
    def names_read(self) -> set[str]:
        names = [each for each in self._graph.trees.values() if isinstance(each, ast.Name)]
        return {each.id for each in names if isinstance(each.ctx, ast.Load)}

    @cached_property
    def definitions(self) -> list[Statement]:
        statements = dict.fromkeys(self._graph.statements.values())
        return [
            each for each in statements if isinstance(each.tree, ast.FunctionDef | ast.ClassDef)
        ]

    @property
    def trains(self) -> bool:
        """Whether the notebook trains anything by gradients."""
        return bool(self.trained)

    @cached_property
    def trained(self) -> set[Node]:
        """The statements that train by gradients, and all that comes of them."""
        steps = {node.step for node in self.nodes if "backward" in node.operations}
        nodes = [node for step in steps for node in self.in_step(step)]
        return self.after(nodes).union(nodes)

    @cached_property
    def _children(self) -> dict[Node, set[Node]]:
        children: dict[Node, set[Node]] = {}
        for node in self.nodes:
            for parent in node.parents:
                children.setdefault(parent, set()).add(node)
        return children

    @cached_property
    def _by_step(self) -> dict[str, list[Node]]:
        steps: dict[str, list[Node]] = {}
        for node in self.nodes:
            steps.setdefault(node.step.id, []).append(node)
        return steps

    @cached_property
    def _shown(self) -> set[Node]:
        shown = [each for each in self.evidence.observations if each.shown]
        return ancestors({node for each in shown for node in self.nodes_of(each)})

    @cached_property
    def _targets(self) -> set[Node]:
        targets: set[Node] = set()
        for node in self.nodes:
            sides = [ancestors(side) for side in node.compared]
            fixed = [side for side in sides if _are_literal(side)]
            targets.update(*fixed if len(fixed) < len(sides) else ())
        return targets


def _are_literal(nodes: Iterable[Node]) -> bool:
    return not any(node.is_input or node.is_unknown or node.unbound for node in nodes)
