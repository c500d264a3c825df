"""Finds the statement to change."""

import ast

from grader.checks import Check
from grader.judge.attempts import attempts_in
from grader.judge.blame import NEUTRAL, Blame
from grader.lineage.nodes import Node, ancestors
from grader.records.evidence import Outline, Sequence


def place_to_fix(blame: Blame, check: Check) -> tuple[int, int]:
    if blame.failure:
        return blame.failure.place
    nodes = [node for node in blame.nodes if node.statement in blame.suspects]
    callers = blame.attempt.nodes[-1].callers
    if blame.attempt.is_number and callers and not any(map(_does_work, nodes)):
        return callers[0].cell, callers[0].line  # the helper is sound, so it was called wrongly
    nodes = nodes or [*blame.nodes]
    state = blame.explanation
    # The first value that is plainly not right, else the result itself.
    wrong = [
        each.nodes[-1]
        for each in attempts_in(state)
        if each.observation
        and blame.nodes.issuperset(each.nodes)
        and not isinstance(each.observation.value, Outline | Sequence)
        and not state.search.is_unchanged(each.observation)
    ]
    first = min([each for each in wrong if each in nodes] or [max(nodes, key=_order)], key=_order)
    made = [node for node in ancestors([first]) if node in nodes and _does_work(node)] or [first]
    statement = max(made, key=_order).statement
    return statement.cell, statement.line


def _order(node: Node) -> int:
    return node.order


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
