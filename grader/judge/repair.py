"""Plans where to put right values into the notebook, and says which of those trials helped.

A teaching assistant fixes the first bug and runs the rest again. The repair that restores the most
later results names the statement at fault, and proves that those results are carried.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

from grader.checks import Check, View, Work
from grader.judge.attempts import Attempt, attempt_at, attempts_in, has_symptoms
from grader.judge.explanation import Explanation
from grader.judge.fit import UNBOUND, Fitter
from grader.judge.search import Search
from grader.judge.walk import Match
from grader.lineage.nodes import Node, ancestors
from grader.records.evidence import Evidence

MAX_TRIALS = 10


@dataclass(frozen=True)
class Patch:
    """One right value, in place of one attempt."""

    check: Check  # or a bystander
    supply: int  # which of its supplies
    attempt: Attempt
    explanation: Explanation  # of the run in which the attempt was made
    before: bool = False
    container: int | None = None  # which kind suited, once that is known

    @property
    def place(self) -> tuple[str, str, int, int, str]:
        statement, seen = self.attempt.statement, self.attempt.observation
        assert statement
        turn = 0 if self.before else seen.turn if seen else -1  # -1: when it next fails
        return self.attempt.step.id, statement.unit, statement.number, turn, self.attempt.name


Trial = tuple[Patch, ...]


def plan(
    state: Explanation, matches: dict[Check, Match], lost: set[Check], done: Trial, tried: set[Any]
) -> list[Trial]:
    """The likeliest repairs, each on top of those that are done."""
    search, fitter = state.search, Fitter.of(state)
    wanted = [
        check
        for check in search.everything
        if check.supply_count
        and any(
            each.id != (check.charged_to or check.id)
            for each in lost.intersection(restorable(state, check))
        )
    ]
    absent = [check for check in wanted if check in lost or not state.seen(check)]
    wrong = {
        check: each.candidate.observation
        for check, each in matches.items()
        if not each.is_earned and each.candidate
    }
    attempts = attempts_in(state) if wanted else []
    misread = {node for each in wrong.values() for node in state.lineage.nodes_of(each)}
    relied_on = ancestors(
        node
        for each in matches.values()
        if each.is_earned and each.candidate and isinstance(each.candidate.observation.value, float)
        for node in state.lineage.nodes_of(each.candidate.observation)
    )
    nones = {node for each in attempts if each.is_none for node in each.nodes}
    mended = {each.place[:3] + each.place[4:] for each in done}
    ranked: list[tuple[tuple[float, ...], Patch]] = []

    def offer(check: Check, attempt: Attempt, *rank: float, before: bool = False) -> None:
        may_help = attempt.statement and has_symptoms(attempt, state, misread)
        for supply in range(check.supply_count) if may_help else ():
            # Its other shapes are for a value that is a second copy of something right.
            if supply and check.sort == "text" and not attempt.is_repeat:
                continue
            patch = Patch(check, supply, attempt, state, before)
            if patch.place[:3] + patch.place[4:] not in mended or (
                attempt.statement and attempt.statement.function
            ):
                ranked.append(((*rank, search.everything.index(check), -attempt.order), patch))

    for check in wrong.keys() & set(wanted):
        if not matches[check].is_shared and (own := attempt_at(state, wrong[check])):
            offer(check, own, False, 0)
    for attempt in attempts:
        is_value = attempt.observation and not attempt.is_number
        if attempt.is_repeat and (attempt.is_number or not relied_on.isdisjoint(attempt.nodes)):
            continue
        if attempt.statement and (is_value or not state.cleared.issuperset(attempt.nodes)):
            before = state.own(attempt.nodes).difference(attempt.nodes)
            is_blocked = any(
                node in nones or (node.step.error and node.step is not attempt.step)
                for node in before
            )
            for check in wanted:
                fit = fitter.fit(check, attempt)
                if fit and (
                    check in absent
                    or (
                        (check.sort != "number" or attempt.step.error)
                        and not fit.distance
                        and fit.gap < 1
                    )
                ):
                    offer(
                        check,
                        attempt,
                        is_blocked,
                        fit.distance + fit.gap / 2 + (check not in absent and not attempt.is_none),
                    )
    for attempt in _unbound(state) if wanted else ():
        for check in wanted:
            if any(each.name == attempt.name for each in state.seen(check)):
                offer(check, attempt, False, 0, before=True)  # the cells are out of order
            elif check in absent:
                offer(check, attempt, False, UNBOUND, before=True)
    patches = [patch for _, patch in sorted(ranked, key=lambda each: each[0])]
    # One statement often makes two values of a kind, as in `train, held_out = ...`.
    pairs = [
        (one, other)
        for one, other in permutations(patches[:40], 2)
        if one.place[:3] == other.place[:3]
        and one.attempt.order < other.attempt.order
        and one.attempt.name != other.attempt.name
        and type(one.check) is type(other.check)
        and one.check.sort != "table"
        and (search.everything.index(one.check), one.supply)
        < (search.everything.index(other.check), other.supply)
    ]
    trials: list[Trial] = [*pairs[:2], *(_with_its_like(each, patches) for each in patches)]
    return list({key(each): each for each in trials if key((*done, *each)) not in tried}.values())[
        :MAX_TRIALS
    ]


def _with_its_like(patch: Patch, patches: list[Patch]) -> Trial:
    """A helper that is called twice for one value needs the same repair twice."""
    seen = patch.attempt.observation
    return tuple(
        each
        for each in patches
        if each is patch
        or (
            seen
            and each.attempt.observation
            and each.attempt.observation.identity == seen.identity
            and (each.check, each.supply, each.place[:3])
            == (patch.check, patch.supply, patch.place[:3])
            and Fitter.of(each.explanation).inputs(each.attempt)
            == Fitter.of(each.explanation).inputs(patch.attempt)
        )
    )


def key(trial: Trial) -> Any:
    return frozenset((each.check, each.supply, each.place) for each in trial)


def restorable(state: Explanation, check: Check) -> list[Check]:
    """The checks that a right value of this one could restore."""
    alike = [
        each
        for each in state.search.assignment.checks
        if each.key == check.key and each is not check
    ]
    return [*alike, *state.followers(check)]


def _unbound(state: Explanation) -> Iterator[Attempt]:
    lineage = state.search.main.lineage
    first: dict[str, list[Node]] = {}
    for node in lineage.nodes:
        first.setdefault(node.unbound, []).append(node)
    called = {
        each.func.id
        for node in lineage.nodes
        if isinstance(each := node.tree, ast.Call) and isinstance(each.func, ast.Name)
    }
    for name, nodes in first.items():
        if name and name not in called:
            step = nodes[0].step
            yield Attempt(step, tuple(nodes), None, lineage.statement(step.unit, step.node), name)


def as_mended(evidence: Evidence, trial: Trial) -> Evidence:
    turns: dict[tuple[str, str, int], list[int]] = {}
    for patch in trial:
        turns.setdefault(patch.place[:3], []).append(patch.place[3])
    return replace(evidence, mended=turns)


def as_json(trials: list[Trial], work: Work, cells: tuple[str, ...]) -> dict[str, Any]:
    """What `kernel/probe/repair.py` is told. The values are those of the repair text alone."""
    supplies: dict[str, Any] = {}
    listed: list[list[Any]] = []
    for trial in trials:
        listed.append([])
        for patch in trial:
            name = f"{patch.check.id}:{patch.supply}"
            supplies[name] = supplies.get(name) or {
                **patch.check.supplies(work)[patch.supply],
                "pandas": "pandas" in "".join(cells),
            }
            place = dict(zip(("step", "unit", "node", "turn", "name"), patch.place, strict=True))
            listed[-1].append(
                {**place, "before": patch.before, "supply": name, "container": patch.container}
            )
    return {"cells": cells, "supplies": supplies, "trials": listed, "needless": []}


@dataclass(frozen=True)
class Outcome:
    patches: Trial
    view: View
    restored: frozenset[Check]


def outcomes(
    state: Explanation,
    matches: dict[Check, Match],
    lost: set[Check],
    trials: list[Trial],
    views: dict[tuple[int, int], View],
    real: View,
) -> list[Outcome]:
    """Those that restored more than they broke, the best first."""
    found = []
    for (number, container), view in views.items():
        trial, search = trials[number], Search(state.search.assignment, view, other=real)
        fresh = [each for each in trial if each.container is None]
        changed = state.lineage.after(node for patch in fresh for node in patch.attempt.nodes)
        changed.update(*(patch.attempt.nodes for patch in fresh))
        steps = {node.step.id for node in changed}
        hoped = lost.intersection(
            each for patch in fresh for each in restorable(state, patch.check)
        )
        restored = frozenset(
            check
            for check in hoped - {each.check for each in trial}
            if _is_right(search, check, steps, state)
        )
        if not restored:
            continue
        broken = sum(
            not _is_right(search, check, steps, state)
            for check, match in matches.items()
            if check.sort == "number"
            and match.is_earned
            and match.candidate
            and not changed.isdisjoint(state.lineage.nodes_of(match.candidate.observation))
        )
        if len(restored) > broken:
            patches = [
                replace(each, container=container) if each in fresh else each for each in trial
            ]
            found.append(Outcome(tuple(patches), view, restored))

    def merit(outcome: Outcome) -> tuple[int, ...]:
        errors = sum(bool(step.error) for step in outcome.view.evidence.steps)
        last, given = outcome.patches[-1], {each.check for each in outcome.patches}
        gain = len(outcome.restored | (given & lost))
        rank = state.search.everything.index(last.check)
        has_failed = bool(last.attempt.step.error)
        return gain, -errors, -len(outcome.patches), -rank, has_failed, last.attempt.order

    return sorted(found, key=merit, reverse=True)


def _is_right(search: Search, check: Check, steps: set[str], state: Explanation) -> bool:
    """Whether those steps gave this result, right or carried from a named mistake."""
    earlier = [
        (mistake,)
        for mistake, payer in state.charged
        if payer is not check and not mistake.source and state.inputs(check) & set(mistake.swaps)
    ]
    return any(
        each.step.id in steps
        and each.site.role not in ("mended", "supplied")
        and not check.is_rounded_copy(each, search.main)
        and (expected != 0 or not isinstance(expected, int))
        for mistakes in [(), *earlier]
        for each, expected in search.matches(check, mistakes)
    )
