"""Finds the statement to change."""

from grader.checks import Check
from grader.judge.attempts import attempts_in
from grader.judge.blame import Blame, is_work
from grader.lineage.nodes import Node, ancestors
from grader.records.evidence import Outline, Sequence


def place_to_fix(blame: Blame, check: Check) -> tuple[int, int]:
    if blame.lacks_return:
        return blame.lacks_return.cell, blame.lacks_return.line
    if blame.failure:
        return blame.failure.place
    nodes = [node for node in blame.nodes if node.statement in blame.suspects]
    callers = blame.attempt.nodes[-1].callers
    if blame.attempt.is_number and callers and not blame.does_work:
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
    made = [node for node in ancestors([first]) if node in nodes and is_work(node)] or [first]
    statement = max(made, key=_order).statement
    return statement.cell, statement.line


def _order(node: Node) -> int:
    return node.order
