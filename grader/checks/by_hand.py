"""Finds the tables that a loop trains without autograd, from the states in which they were seen."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from grader.checks.alignment import Array
from grader.checks.training_code import GRADIENTS, LOOPS, any_does, does
from grader.checks.view import View
from grader.records.evidence import Grid, Observation

SOFTMAX = re.compile("exp|softmax", re.IGNORECASE)  # no gradient of a log loss can do without


@dataclass(frozen=True, eq=False)
class History:
    observation: Observation  # of its last state
    states: list[Array]  # the first, those of the first few turns, and the last
    is_guess: bool = False  # no earlier state was seen, so it is taken to start from zeros


def histories(view: View) -> Iterator[list[History]]:
    """For each loop, the tables that it may train. Momentum and gradients are among them."""
    tables = [each for each in view.evidence.observations if _is_square(each)]
    by_loop = defaultdict(list)
    for at, each in enumerate(tables):
        statement = view.lineage.statement(each.site.unit, each.site.node)
        is_left_by_loop = statement and statement.number == each.site.node
        if statement and is_left_by_loop and isinstance(statement.tree, LOOPS):
            by_loop[statement.tree, each.step, each.turn].append(at)
    for (loop, step, _), left in by_loop.items():
        own = view.lineage.in_step(step)
        if any_does(own, SOFTMAX) and not any(
            GRADIENTS & each.operations and each.statement.tree in set(ast.walk(loop))
            for each in own
        ):
            found = [_history(tables[at], tables[:at], view) for at in left]
            yield [each for each in found if each]


def _history(last: Observation, before: list[Observation], view: View) -> History | None:
    values = _values(last)
    is_share = any(np.allclose(values.sum(axis), 1) for axis in (0, 1, None))
    is_count = bool((values == values.round()).all() and values.min() >= 0)
    if values.any() and values.min() >= 0 and (is_share or is_count):
        return None
    states: list[Array] = []
    for each in reversed(before):
        if _variable(each) != _variable(last) or _values(each).shape != values.shape:
            continue
        is_turn = each.step is last.step and _is_changed_in_a_turn(each, view)
        if not is_turn and view.lineage.derives(last, each):
            states = [_values(each), *states, values]
            return History(last, states) if _is_updated(last, view) else None
        if is_turn and each.site.role != "passed":
            states.insert(0, _values(each))
    return History(last, [values * 0, values], True) if _is_updated(last, view) else None


def _is_changed_in_a_turn(observation: Observation, view: View) -> bool:
    statement = view.lineage.statement(observation.site.unit, observation.site.node)
    is_update = bool(statement and isinstance(statement.tree, ast.AugAssign))
    return observation.site.in_loop or (observation.site.in_function and is_update)


def _is_updated(last: Observation, view: View) -> bool:
    """Unlike a table that a loop fills with the logarithms of counts."""
    return any(does(each, SOFTMAX) and each.step is last.step for each in view.lineage.behind(last))


def _variable(observation: Observation) -> str:
    """`W` for `model.W`, `self.W` and `W`. Only whether two are the same is ever asked."""
    return observation.name.removesuffix(".data").rpartition(".")[2]


def _is_square(observation: Observation) -> bool:
    grid = observation.value
    return isinstance(grid, Grid) and grid.shape == grid.shape[:1] * 2 and not grid.picture


def _values(observation: Observation) -> Array:
    assert isinstance(observation.value, Grid)
    return observation.value.values
