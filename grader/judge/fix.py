"""Finds the statement to change."""

import ast
import re
from collections.abc import Iterable
from difflib import get_close_matches

from grader.checks import Check
from grader.judge.attempts import Attempt, attempts_in
from grader.judge.blame import Blame, is_work
from grader.judge.failures import HINTS
from grader.lineage.graph import Lineage
from grader.lineage.nodes import Node, Statement, ancestors
from grader.records.evidence import Grid, Outline, Sequence, Step

Place = tuple[int, int]


def place_to_fix(blame: Blame, check: Check, made_by: str, sound: set[Statement]) -> Place:
    """`sound` are the statements of helpers that have given a right result."""
    if blame.lacks_return:
        return _place(blame.lacks_return)
    if blame.failure:
        return _cause_of(blame.failure, blame.explanation.lineage, sound)
    near, edge = blame.explanation.since_landmarks(blame.attempt.nodes)
    if made_by and (telling := [node for node in near if _does(node, made_by)]):
        return _place(_last(telling).statement)
    work = [node for node in blame.nodes if is_work(node) and node.statement not in sound]
    if not work and check.sort != "number":  # a wrong table can give a right number
        work = [node for node in near - edge if is_work(node)]
    if not work:  # so the helper was called wrongly
        last = blame.attempt.nodes[-1]
        return _place(last.callers[0] if last.callers else last.statement)
    return _place(_last(_leading_to_first_wrong(blame, check, work) or work).statement)


def _does(node: Node, pattern: str) -> bool:
    return any(re.search(pattern, each) for each in node.operations)


def _leading_to_first_wrong(blame: Blame, check: Check, work: list[Node]) -> set[Node]:
    own = [each for each in attempts_in(blame.explanation) if blame.nodes.issuperset(each.nodes)]
    found = (
        ancestors(each.nodes).intersection(work) for each in own if _is_amiss(each, blame, check)
    )
    return next(filter(None, found), set())


def _is_amiss(attempt: Attempt, blame: Blame, check: Check) -> bool:
    """Whether this value, on the way to a wrong result, is not what right code would have."""
    search, seen = blame.explanation.search, attempt.observation
    if not seen or isinstance(seen.value, Outline | Sequence) or search.is_unchanged(seen):
        return False
    if isinstance(seen.value, Grid):
        return len(seen.value.shape) == 2 and bool(seen.value.values.any())
    expected = search.expected(check)
    if not (isinstance(seen.value, float) and isinstance(expected, float) and expected):
        return not isinstance(seen.value, float)
    # A total is the right mean times the number of its terms.
    sizes = {*search.assignment.sizes(search.main.work), *search.main.lineage.numbers_for(seen)}
    terms = abs(seen.value / expected)
    is_total = any(abs(terms - size) <= 2 + size * 1e-4 for size in sizes if size > 100)
    return not (is_total or seen.value.is_integer())


def _cause_of(failure: Step, lineage: Lineage, sound: set[Statement]) -> Place:
    assert failure.error
    own = lineage.in_step(failure)
    if binding := misspelt_binding(own, lineage):
        return _place(binding.statement)
    if re.search(HINTS["float_index"], failure.error.message):
        slices = [node for node in own if isinstance(node.tree, ast.Subscript | ast.Call)]
        near = {
            parent for node in ancestors(slices) if node.step is failure for parent in node.parents
        }
        steps = {node.step for node in near}
        if fractions := [
            node for step in steps for node in lineage.in_step(step) if _makes_a_fraction(node)
        ]:
            return _place(_last(fractions).statement)
    inner = lineage.failed_statements(failure)[1:]
    was_miscalled = inner and inner[-1] in sound
    return (failure.cell, failure.line) if was_miscalled else failure.place


def misspelt_binding(failed: list[Node], lineage: Lineage) -> Node | None:
    """The binding of a name that nothing reads, and that is nearly the one that was missed."""
    missed = next((node for node in failed if node.unbound), None)
    if not missed:
        return None
    if len(lineage.statements_naming(missed.unbound)) < 2:
        return None  # either line will do, and the error names this one
    names = [node for node in lineage.nodes if isinstance(node.tree, ast.Name)]
    unread = {
        node.name: node
        for node in names
        if node.name not in lineage.names_read and node.order < missed.order
    }
    return next((unread[each] for each in get_close_matches(missed.unbound, unread)), None)


def _makes_a_fraction(node: Node) -> bool:
    return any(each == "Div" or each.startswith("0.") for each in node.operations)


def _last(nodes: Iterable[Node]) -> Node:
    return max(nodes, key=lambda node: node.order)


def _place(statement: Statement) -> Place:
    return statement.cell, statement.line
