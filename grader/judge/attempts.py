"""Lists what may be a try at some result: unexplained values, and statements that failed."""

import ast
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from grader.checks import Check
from grader.checks.numbers import MANY_TURNS
from grader.checks.sample import DRAW
from grader.checks.tables import DRAWING_CALLS
from grader.judge.explanation import Explanation
from grader.kernel.probe.instrument import FORMATTING_CALLS
from grader.kernel.probe.syntax import SHOWING_CALLS, called_name, written_targets
from grader.lineage.graph import Lineage
from grader.lineage.nodes import Node, Statement
from grader.records.evidence import Grid, Observation, Outline, Sequence, Step, Symbols

RESULT_ROLES = ("bound", "returned", "shown", "printed")
COUNTING_CALLS = frozenset(("count_nonzero", "count", "eq", "ne", "gt", "lt"))
MAX_ATTEMPTS, MAX_COPIES = 400, 80


@dataclass(frozen=True, eq=False)
class Attempt:
    step: Step
    nodes: tuple[Node, ...]
    observation: Observation | None = None  # None where the statement failed before it had a value
    statement: Statement | None = None  # after which a right value could be put in
    name: str = ""  # under this name; a function's result has none
    is_shown: bool = False
    is_repeat: bool = False  # it came out as the right value of something else
    is_effect: bool = False  # a call for its own sake, which gives no value

    @property
    def is_number(self) -> bool:
        return self.observation is not None and isinstance(self.observation.value, float)

    @property
    def is_none(self) -> bool:
        """As from a function that lacks its `return`: no more of a value than after an error."""
        seen = self.observation
        is_assigned = self.statement and isinstance(
            self.statement.tree, ast.Assign | ast.FunctionDef
        )
        return bool(
            (is_assigned or self.step.error)
            and seen
            and isinstance(seen.value, Outline)
            and not seen.value.shape
        )

    @property
    def size(self) -> int:
        """How many entries it has, if it is neither a table that we can read nor a text."""
        value = self.observation and self.observation.value
        if isinstance(value, Outline):
            return math.prod(value.shape)
        return value.length if isinstance(value, Sequence) else 0

    @property
    def order(self) -> int:
        return self.nodes[-1].order


def attempts_in(state: Explanation) -> list[Attempt]:
    def collect() -> list[Attempt]:
        found = [each for each in _with_values(state) if not each.step.is_stopped]
        attempts = [*found, *_failed(state.lineage), *_without_values(state.lineage)]
        return sorted((each for each in attempts if each.nodes), key=lambda each: each.order)[
            -MAX_ATTEMPTS:
        ]

    return state.search.main.keep((Attempt, state), collect)


def attempt_at(state: Explanation, seen: Observation) -> Attempt | None:
    """The making of this value: where it was first bound or returned, if it ever was."""
    copies = _results(state.search.main.copies_of(seen))
    made = [each for each in copies if state.lineage.derives(seen, each)]
    originals = _originals(made or [seen], state.lineage)
    return _attempt(originals[-1], copies, state.lineage) if originals else None


def has_symptoms(attempt: Attempt, state: Explanation, also: Iterable[Node] = ()) -> bool:
    """Whether something came of it that is itself unexplained, or that failed."""

    def collect() -> set[Node]:
        results = [
            each
            for each in attempts_in(state)
            if each.is_shown or each.is_number or each.step.error
        ]
        return {node for each in results for node in each.nodes}

    symptoms = state.search.main.keep((has_symptoms, state), collect).union(also)
    return not symptoms.isdisjoint(state.lineage.after(attempt.nodes).difference(attempt.nodes))


def _with_values(state: Explanation) -> Iterator[Attempt]:
    right_numbers = []
    for places in state.search.main.by_identity.values():
        places = _results(places)
        if places and _is_an_entry(places[0], state):
            places = [each for each in places if _is_more_than_read_off(each, state)]
        if not places or _is_character(places[0]):
            continue
        if not isinstance(value := places[0].value, float):
            yield from _other_values(places, state)
        elif any(_is_telling(each, value) for each in state.claimants(places[0])):
            right_numbers += _numbers(places, state)
        else:
            yield from _numbers(places, state)
    yield from _repeats(right_numbers, state)


def _is_character(seen: Observation) -> bool:
    return isinstance(value := seen.value, Outline) and (value.type, value.shape) == ("str", (1,))


def _is_telling(claimant: Check, value: float) -> bool:
    """Unlike a small whole number, which may be right for one task by chance."""
    return claimant.sort != "tokens" and (claimant.is_distinctive(value) or 99 < value < np.inf)


def _numbers(places: list[Observation], state: Explanation) -> list[Attempt]:
    view, lineage = state.search.main, state.lineage
    results = [
        each
        for each in places
        if (each.shown or not each.site.in_loop)
        and not each.path.startswith(".")  # an object's settings
        and len(view.at_place_of(each)) < MANY_TURNS
        and not lineage.is_literal(each)
    ]
    attempts = []
    for each in _originals(results, lineage):
        last = each
        if each.identity in ("inf", "-inf", "nan", "0.0"):
            # Such a total stays so as a mean, and it is the mean that a repair must replace.
            kept = [one for one in results if one.step is each.step and not one.shown]
            last = next((one for one in reversed(kept) if lineage.derives(one, each)), each)
        attempts.append(_attempt(last, places, lineage))
    return attempts


def _repeats(right: list[Attempt], state: Explanation) -> Iterator[Attempt]:
    """The right numbers that were worked out anew, after some task had its own."""
    made: dict[Check, list[Observation]] = defaultdict(list)
    for attempt in sorted(right, key=lambda each: each.order):
        seen = attempt.observation
        assert seen
        earlier = [each for check in state.claimants(seen) for each in made[check]]
        if earlier and not state.lineage.derives(seen, *earlier):
            yield replace(attempt, is_repeat=True)
        for check in state.claimants(seen):
            made[check].append(seen)


def _other_values(places: list[Observation], state: Explanation) -> Iterator[Attempt]:
    claimants, checks = state.claimants(places[0]), state.search.assignment.checks
    # A wrong map of characters to ids still shows the right vocabulary.
    is_explained = any(each.sort != "tokens" for each in claimants) or (
        claimants and all(state.seen(each) for each in checks if each.sort == "tokens")
    )
    originals = _originals(places, state.lineage)
    # A slice that takes everything, or an inverse that inverts nothing, is a try of its own.
    originals += [
        each for each in places[1:] if each not in originals and _is_reworked(each, state.lineage)
    ]
    for at, each in enumerate(originals):
        is_listing = isinstance(each.value, Symbols) and not each.value.direction.startswith("to_")
        is_repeat = bool(at and claimants) and not (is_listing or each.path.startswith("["))
        is_repeat |= _is_other_form(each, claimants, state)
        if _has_spare_row(each, claimants, state):
            yield _attempt(each, places, state.lineage)
        elif is_repeat or not is_explained:
            yield replace(_attempt(each, places, state.lineage), is_repeat=is_repeat)


def _is_other_form(seen: Observation, claimants: set[Check], state: Explanation) -> bool:
    """As the smoothed counts are of the counts. They may have been left as the probabilities."""
    tables = [each for each in claimants if each.sort == "table"]
    others = [one for each in tables for one in state.seen(each) if one.identity != seen.identity]
    return seen.site.role == "bound" and bool(others) and state.lineage.derives(seen, *others)


def _has_spare_row(seen: Observation, claimants: set[Check], state: Explanation) -> bool:
    """Its entries are right, but what is computed from its size will not be."""
    if not (isinstance(grid := seen.value, Grid) and grid.rows is None and len(grid.shape) == 2):
        return False
    sides = [len(state.search.expected(each)[0]) for each in claimants if each.sort == "table"]
    return bool(sides) and not grid.values[-1].any() and grid.shape[0] > max(sides)


def _is_reworked(seen: Observation, lineage: Lineage) -> bool:
    site = seen.site
    statement = lineage.statement(site.unit, site.node) if site.role == "bound" else None
    is_assigned = statement and not statement.function and isinstance(statement.tree, ast.Assign)
    return bool(is_assigned) and not (seen.path or isinstance(seen.value, Grid))


def _results(places: list[Observation]) -> list[Observation]:
    """Of the turns of a loop, the first will do."""
    kept = [
        each
        for each in places
        if each.site.role in RESULT_ROLES or getattr(each.value, "picture", False)
    ]
    return [each for each in kept if not (each.site.in_loop and each.turn and not each.shown)][
        :MAX_COPIES
    ]


def _originals(places: list[Observation], lineage: Lineage) -> list[Observation]:
    """Those that are not just an earlier one, passed on."""
    originals: list[Observation] = []
    for each in filter(lineage.nodes_of, places):
        # A loop that should have filled a table and left it as it was is a try of its own.
        was_filled = each.site.role == "bound" and isinstance(
            lineage.nodes_of(each)[0].tree, ast.For | ast.While
        )
        # So is one that comes out as blank as the table that it was counted into.
        is_blank = isinstance(each.value, Grid) and not each.value.values.any() and not each.shown
        is_own = is_blank or was_filled
        if isinstance(each.value, float):
            is_own = each.value.is_integer() and _is_worked_out(each, originals, lineage)
        if not originals or is_own or not lineage.derives(each, *originals):
            originals.append(each)
    return originals


def _is_worked_out(seen: Observation, earlier: list[Observation], lineage: Lineage) -> bool:
    """A whole number may be equal to one that went into it by chance."""
    since = lineage.behind(seen).difference(*map(lineage.behind, earlier))
    return any(isinstance(node.tree, ast.Compare | ast.Subscript) for node in since)


def _attempt(seen: Observation, copies: list[Observation], lineage: Lineage) -> Attempt:
    site, statement = seen.site, None
    if site.role in ("bound", "returned") and not site.in_loop:
        statement = lineage.statement(site.unit, site.node)
    if statement and site.role == "returned":
        statement = None if seen.path else statement.function
    is_shown = any(each.shown and lineage.derives(each, seen) for each in copies)
    is_row = isinstance(seen.value, Grid) and len(seen.value.shape) == 1 and seen.path[:1] == "["
    name = "" if site.role != "bound" else site.name if is_row else seen.name
    return Attempt(seen.step, lineage.nodes_of(seen), seen, statement, name, is_shown)


def _is_an_entry(seen: Observation, state: Explanation) -> bool:
    """Whether this equals an entry, a total or a size of something that is right."""
    if isinstance(value := seen.value, Grid) and len(value.shape) == 1:
        numbers = value.values
    elif isinstance(value, float) and value and np.isfinite(value):
        numbers = np.array([value])
    else:
        return False
    entries = _plain_numbers(state)[1]
    at = np.searchsorted(entries, numbers - 1e-6 * abs(numbers)).clip(max=len(entries) - 1)
    return bool((abs(entries[at] - numbers) <= 2e-6 * abs(numbers)).all())


def _is_more_than_read_off(seen: Observation, state: Explanation) -> bool:
    """Most small whole numbers are some entry of a table, so that alone says little."""
    site, nodes = seen.site, state.lineage.nodes_of(seen)
    if not (isinstance(seen.value, float) and seen.value.is_integer()) or site.in_loop:
        return False
    is_variable = site.role == "bound" and not site.in_function
    uses = state.lineage.uses(state.lineage.in_step(seen.step)) if is_variable else ()
    if any(node.step.error for node in uses):
        return True
    work = ast.Compare if seen.value in _plain_numbers(state)[0] else ast.Compare | ast.BinOp
    own = state.own(nodes)
    return any(isinstance(node.tree, work) or node.operations & COUNTING_CALLS for node in own)


def _plain_numbers(state: Explanation) -> tuple[set[float], NDArray[np.float64]]:
    """The sizes; and those with all entries and totals, in order."""
    return state.search.main.keep((_plain_numbers, state), lambda: _list_numbers(state))


def _list_numbers(state: Explanation) -> tuple[set[float], NDArray[np.float64]]:
    view, assignment = state.search.main, state.search.assignment
    sizes = np.add.outer([*assignment.sizes(view.work), view.work.alphabet_size], range(-2, 3))
    parts = [sizes]
    for grid, places in view.seen(Grid):
        if state.claimants(places[0]):
            table = np.nan_to_num(np.atleast_2d(grid.values))
            sums = table.sum(1)
            parts += [
                table,
                table.sum(0),
                sums,
                sums + len(table),
                np.array([sums.sum(), table.size]),
            ]
    return {*sizes.ravel().tolist()}, np.unique(np.concatenate([each.ravel() for each in parts]))


def _without_values(lineage: Lineage) -> Iterator[Attempt]:
    """A picture of something that is no table, a draw that is not shown, or a lost result."""
    for node in lineage.nodes:
        if node.lacks_return and not node.step.error:
            yield Attempt(node.step, (node,), is_shown=True)
        elif not (node.step.error or node.operations.isdisjoint(DRAWING_CALLS)):
            yield Attempt(node.step, (node,), is_effect=True)
        elif any(map(DRAW.search, node.operations)) and not (
            node.step.error or lineage.is_behind_output(node)
        ):
            yield Attempt(node.step, (node,))


def _failed(lineage: Lineage) -> Iterator[Attempt]:
    for step in lineage.evidence.steps:
        if step.error and lineage.root_of(step).is_stopped:
            continue
        nodes = lineage.in_step(step)
        for statement in lineage.failed_statements(step):
            left = {
                each.name
                for each in lineage.evidence.observations
                if each.step is step and (each.site.unit, each.site.node) == statement.key
            }
            for name, target in written_targets(statement.tree).items():
                own = [node for node in nodes if target in (node.tree, node.statement.tree)]
                if own and name not in left:
                    yield Attempt(step, (own[-1],), None, statement, name, is_shown=True)
            if function := statement.function:
                returned = [
                    node
                    for node in nodes
                    if node.statement.function is function
                    and isinstance(node.statement.tree, ast.Return)
                ]
                for node in [each for each in returned if each.callers == returned[0].callers][-1:]:
                    yield Attempt(step, (node,), None, function)
            shown, inside = set(_shown_parts(statement.tree)), set(ast.walk(statement.tree))
            for node in nodes:
                is_whole = (
                    isinstance(holder := node.statement.tree, ast.Expr)
                    and node.tree is holder.value
                )
                if node.tree in inside and (is_whole or node.tree in shown):
                    is_effect = is_whole and isinstance(node.tree, ast.Call)
                    yield Attempt(step, (node,), is_shown=True, is_effect=is_effect)


def _shown_parts(statement: ast.stmt) -> Iterator[ast.AST]:
    """What a statement works out only to show it."""
    waiting: list[ast.AST] = [
        each.value for each in ast.walk(statement) if isinstance(each, ast.Expr)
    ]
    for tree in waiting:
        name = called_name(tree) if isinstance(tree, ast.Call) else ""
        wraps = name in FORMATTING_CALLS or get_close_matches(name, SHOWING_CALLS, cutoff=0.8)
        if wraps or isinstance(tree, ast.JoinedStr | ast.FormattedValue | ast.Tuple):
            waiting += ast.iter_child_nodes(tree)
        elif isinstance(tree, ast.Call | ast.BinOp | ast.UnaryOp):
            yield tree
