"""Where in the code a model is trained, and what comes from that code."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from grader.checks.view import View
from grader.lineage.nodes import Node, Statement, ancestors
from grader.records.evidence import Observation, Step

GRADIENTS = frozenset(("backward", "grad"))
# What the libraries call the making of parameters.
MAKERS = re.compile(
    r"Embedding|Linear|Parameter|zeros|ones|empty|full|randn?$|normal|from_pretrained"
)
OPTIMIZERS = re.compile("^(SGD|.?Adam.*|Ada(grad|delta)|RMSprop|LBFGS)$")
PICKS = re.compile("rand|choice|integers")
LOOPS = (ast.For, ast.While)


@dataclass(frozen=True, eq=False)
class TrainingCode:
    view: View
    observation: Observation  # of the model, once it was trained
    at: tuple[int, int] | None = None  # the cell and line of `backward`

    @cached_property
    def ends(self) -> list[Node]:
        """The calls that take its gradient or, without autograd, the table after its loop."""
        lineage = self.view.lineage
        calls = [each for each in lineage.in_step(self.observation.step) if _takes_gradient(each)]
        own = [each for each in calls if (each.statement.cell, each.statement.line) == self.at]
        is_record = getattr(self.observation.value, "kind", "") == "training"
        return own or calls if is_record else list(lineage.nodes_of(self.observation))

    @cached_property
    def behind(self) -> set[Node]:
        return ancestors(self.ends)

    @cached_property
    def loop(self) -> ast.stmt | None:
        """The innermost one around it."""
        steps = self.view.lineage.in_step(self.observation.step)
        loops = {each.statement.tree for each in steps if isinstance(each.statement.tree, LOOPS)}
        for end in self.ends:
            for statement in (end.statement, *end.callers[::-1]):
                if around := [each for each in loops if statement.tree in set(ast.walk(each))]:
                    return max(around, key=lambda each: each.col_offset)
        return None

    @cached_property
    def in_loop(self) -> set[Node]:
        """All that the loop does."""
        body = set(ast.walk(self.loop)) if self.loop else set()
        return {
            node
            for node in self.view.lineage.in_step(self.observation.step)
            if any(each.tree in body for each in (node.statement, *node.callers))
        }

    @cached_property
    def turn(self) -> set[Node]:
        """What one turn does on the way to its gradient."""
        return (self.in_loop & self.behind) | {*self.ends}

    def is_used_for(self, nodes: Iterable[Node]) -> bool:
        """Whether these may have been computed from this model, and not from another."""
        made = {each for each in self.behind - self.in_loop if does(each, MAKERS)}
        behind = ancestors(nodes)
        is_opaque = any(each.is_unknown or "load" in each.operations for each in behind)
        return not made or not behind or is_opaque or not made.isdisjoint(behind)

    def is_before(self, observation: Observation) -> bool:
        steps = self.view.evidence.steps
        return steps.index(self.observation.step) <= steps.index(observation.step)

    def place(self, *patterns: str, among: Iterable[Node] | None = None) -> Observation:
        """The latest statement with the first of these operations that occurs. Else the loop."""
        nodes = list(self.behind | self.in_loop if among is None else among)
        for pattern in map(re.compile, patterns):
            if found := [each for each in nodes if does(each, pattern)]:
                return pointing_at(self.observation, max(found, key=lambda each: each.order))
        heads = [each for each in self.in_loop if each.statement.tree is self.loop]
        return pointing_at(self.observation, heads[0]) if heads else self.observation

    @property
    def update(self) -> Observation:
        """Where the parameters are changed, or should be."""
        changes = sorted(filter(_may_update, self.in_loop), key=lambda each: each.order)
        if self.at:  # the first one after `backward`
            end = max((each.order for each in self.ends), default=-1)
            changes = [each for each in changes if each.order > end or _is_step(each)][:1]
        else:  # the last one on the way to the table
            changes = [each for each in changes if each in self.behind][-1:]
        return pointing_at(self.observation, *changes) if changes else self.place("backward")

    @property
    def rate(self) -> Observation:
        """Where the learning rate is used: by an optimizer, or else in the update."""
        made = [each for each in ancestors(self.in_loop) if does(each, OPTIMIZERS)]
        return self.place(OPTIMIZERS.pattern, among=made) if made else self.update

    @property
    def source(self) -> Observation:
        """Where the training text is cut out, if that is clear. Else where examples are picked."""
        cuts = {each.statement: each for each in self._cuts if _is_split(each)}
        if len(cuts) == 1:
            return pointing_at(self.observation, *cuts.values())
        picks = [each for each in self.turn if does(each, PICKS)] or self._loaders
        first = min(picks, key=lambda each: each.order, default=None)
        return pointing_at(self.observation, first) if first else self.targets

    @property
    def targets(self) -> Observation:
        """The last statement that cuts the text into examples."""
        for definition in self.view.lineage.definitions[::-1] if self._loaders else ():
            if getattr(definition.tree, "name", "") == "__getitem__":  # a loader calls it unseen
                return pointing_at(self.observation, definition)
        slices = [each for each in self._cuts if ":" in ast.unparse(each.tree)]
        in_turn = [each for each in slices if each in self.in_loop]
        shifted = [each for each in self._cuts if re.search(r"[-+] ?\d", ast.unparse(each.tree))]
        picked = [each for each in self._cuts if each in self.in_loop]
        found = max(
            in_turn or shifted or picked or slices, key=lambda each: each.order, default=None
        )
        return pointing_at(self.observation, found) if found else self.place()

    @cached_property
    def _loaders(self) -> list[Node]:
        return [each for each in self.behind if "DataLoader" in each.operations]

    @cached_property
    def _cuts(self) -> list[Node]:
        """The subscripts that take the text apart on its way to the model."""
        return [
            each
            for each in self.behind
            if isinstance(each.tree, ast.Subscript)
            and not any_does(ancestors([each]), MAKERS)
            and any(node.is_input for node in ancestors([each]))
        ]


def failures(view: View) -> Iterator[tuple[Step, list[Node]]]:
    """Each statement that failed, with all that it would have done. Our own stops are none."""
    for step in view.evidence.steps:
        if step.error and step.error.type != "training":
            yield step, view.lineage.in_step(step)


def does(node: Node, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.search, node.operations))


def any_does(nodes: Iterable[Node], pattern: re.Pattern[str]) -> bool:
    return any(does(each, pattern) for each in nodes)


def pointing_at(observation: Observation, code: Node | Statement) -> Observation:
    statement = code.statement if isinstance(code, Node) else code
    place = {"cell": statement.cell, "line": statement.line, "name": ""}
    return replace(observation, site=observation.site.model_copy(update=place))


def _is_step(node: Node) -> bool:
    return getattr(node.tree, "attr", "") == "step"


def _may_update(node: Node) -> bool:
    return _is_step(node) or not node.operations.isdisjoint(("Add", "Sub", "add_", "sub_"))


def _is_split(cut: Node) -> bool:
    """As `ids[:n]` and `ids[n:]` are, but not `ids[1:]` or `ids[at : at + 8]`."""
    match cut.tree:
        case ast.Subscript(slice=ast.Slice(lower=lower, upper=upper)) if not (lower and upper):
            return not re.fullmatch(r"-?\d", ast.unparse(lower or upper or ast.Constant(0)))
    return False


def _takes_gradient(node: Node) -> bool:
    return not GRADIENTS.isdisjoint(node.operations)
