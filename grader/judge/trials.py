"""Plans where to put right values into the notebook."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple

from grader.checks import Check, Codec, Part, Work
from grader.judge.attempts import Attempt, attempt_at, attempts_in, has_symptoms
from grader.judge.explanation import Explanation
from grader.judge.fit import UNBOUND, Fitter, has_result
from grader.judge.walk import Walked
from grader.kernel.probe.syntax import written_targets
from grader.lineage.nodes import Node, ancestors
from grader.records.evidence import Observation, Sequence

MAX_TRIALS, MAX_PAIRS = 8, 2  # in a round


class Spot(NamedTuple):
    step: str
    unit: str
    node: int


def spot_of(attempt: Attempt) -> Spot | None:
    statement = attempt.statement
    return Spot(attempt.step.id, *statement.key) if statement else None


@dataclass(frozen=True)
class Patch:
    """One right value, in place of one attempt."""

    check: Check  # or a bystander
    supply: int  # which of its supplies
    attempt: Attempt
    spot: Spot
    explanation: Explanation  # of the run in which the attempt was made
    before: bool = False
    container: int | None = None  # which kind suited, once that is known

    @property
    def turn(self) -> int:
        """-1 stands for the next time that the statement fails."""
        seen = self.attempt.observation
        return 0 if self.before else seen.turn if seen else -1


Trial = tuple[Patch, ...]
_Offer = tuple[float, Patch]  # the lower, the likelier


def key(trial: Trial) -> Hashable:
    return frozenset(
        (each.check, each.supply, each.spot, each.turn, each.attempt.name) for each in trial
    )


def is_stub(attempt: Attempt, state: Explanation) -> bool:
    """A blank that nothing filled."""
    seen, tree = attempt.observation, attempt.nodes[-1].statement.tree
    return bool(seen and state.search.is_unchanged(seen)) and isinstance(tree, ast.Assign)


def restorable(state: Explanation, check: Check) -> list[Check]:
    """The checks that a right value of this one could restore."""
    checks = state.search.assignment.checks
    alike = [each for each in checks if each.key == check.key and each is not check]
    return [*alike, *state.followers(check)]


def plan(walked: Walked, lost: set[Check], done: Trial, tried: set[Hashable]) -> list[Trial]:
    """The likeliest repairs, each on top of those that are done."""
    patches = _Planner(walked, lost, done).patches()
    pairs = [each for each in permutations(patches[:40], 2) if _are_made_together(*each)]
    trials = [*pairs[:MAX_PAIRS], *(_with_its_like(each, patches) for each in patches)]
    fresh = {key((*done, *each)): (*done, *each) for each in trials}
    return [each for name, each in fresh.items() if name not in tried][:MAX_TRIALS]


@dataclass(frozen=True)
class _Planner:
    walked: Walked
    lost: set[Check]
    done: Trial

    @property
    def state(self) -> Explanation:
        return self.walked.state

    def patches(self) -> list[Patch]:
        """Each value gets its likeliest places tried, and the early values more of them."""
        by_check: dict[Check, list[_Offer]] = defaultdict(list)
        for cost, patch in self._offers():
            by_check[patch.check].append((cost, patch))
        ranked, order = [], [each.id for each in self.state.search.everything]
        for check, offers in by_check.items():
            payer = order.index(check.charged_to or check.id)
            depth = sum(order.index(each.id) < payer for each in by_check if each in self.lost)
            # The parts of the text come before the tables that are counted from them.
            parts = [
                each
                for each in by_check
                if isinstance(each, Part) and each.charged_to == check.charged_to
            ]
            depth += check.sort == "table" and any(map(self._is_absent, parts))
            attempts = {patch.attempt for _, patch in offers}
            costs = [(cost + self._depth(patch.attempt, attempts), patch) for cost, patch in offers]
            costs.sort(key=lambda each: (each[0], each[1].attempt.order))
            ranked += [(cost + at / 4 + depth, patch) for at, (cost, patch) in enumerate(costs)]
        return [patch for _, patch in sorted(ranked, key=lambda each: each[0])]

    def _depth(self, attempt: Attempt, others: set[Attempt]) -> float:
        """The first wrong value comes from no other suspect, and much comes from it."""
        before = self._before(attempt)
        names = {each.name for each in others if not before.isdisjoint(each.nodes)}
        later = {node.step for node in self.state.lineage.after(attempt.nodes)} - {attempt.step}
        return len(names - {attempt.name}) / 2 + (len(later) < 2) / 2

    def _before(self, attempt: Attempt) -> set[Node]:
        return self.state.own(attempt.nodes).difference(attempt.nodes)

    def _offers(self) -> Iterator[_Offer]:
        if not self._wanted:
            return
        for check, seen in self._wrong.items():
            is_own = check in self._wanted and not self.walked.matches[check].is_shared
            if is_own and (attempt := attempt_at(self.state, seen)):
                yield from self._offer(check, attempt, 0)
        for attempt in filter(self._may_be_replaced, attempts_in(self.state)):
            detour = self._detour(attempt)
            for check in self._wanted:
                if (cost := self._cost(check, attempt)) is not None:
                    yield from self._offer(check, attempt, cost + detour)
        for attempt in _unbound(self.state):
            for check in self._wanted:
                names = [each.name for each in self.state.seen(check) if each.site.role == "bound"]
                if get_close_matches(attempt.name, names, cutoff=0.65):
                    # It is right, but is made further down, or under a misspelt name.
                    yield from self._offer(check, attempt, -1, before=True)
                elif self._suits(check, attempt):
                    is_typo = len({node.step for node in attempt.nodes}) == 1
                    yield from self._offer(check, attempt, UNBOUND * is_typo, before=True)

    def _offer(
        self, check: Check, attempt: Attempt, cost: float, before: bool = False
    ) -> Iterator[_Offer]:
        spot, state = spot_of(attempt), self.state
        if spot and has_symptoms(attempt, state, self._misread):
            supplies = range(check.supply_count)
            if isinstance(check, Part):  # a second copy of itself should have been shifted
                is_copy = attempt.observation and check in state.claimants(attempt.observation)
                supplies = supplies[:0:-1] if is_copy else supplies[:1]
            for supply in supplies:
                yield cost, Patch(check, supply, attempt, spot, state, before)

    def _cost(self, check: Check, attempt: Attempt) -> float | None:
        seen = attempt.observation
        if (
            check.sort == "table"
            and attempt.is_repeat
            and seen
            and check in self.state.claimants(seen)
        ):
            return None  # it is right, and another form of it could only hide a later mistake
        fit = Fitter.of(self.state).fit(check, attempt)
        if self._is_absent(check):
            return fit.distance + fit.gap / 2 if fit else self._long_shot(check, attempt)
        if not fit:
            return None
        # The right value was seen, so this can only be a spoilt copy of it.
        is_alike = fit.gap <= 1 if attempt.step.error else check.sort != "number" and fit.gap < 1
        if is_alike and not fit.distance:
            return fit.gap / 2 + (not attempt.is_none) / 2
        return None

    def _long_shot(self, check: Check, attempt: Attempt) -> float | None:
        """The mistake may be that it lacks an input, as counts do that were never counted."""
        search, seen = self.state.search, attempt.observation
        if not seen or attempt.is_repeat or check.sort == "number":
            return None
        inputs = Fitter.of(self.state).inputs(attempt)
        if any(map(has_result, inputs)):
            return None
        gap = check.gap(seen, search.expected(check), search.main)
        return None if gap is None or gap > 2 else 1 + gap / 2 + is_stub(attempt, self.state)

    def _may_be_replaced(self, attempt: Attempt) -> bool:
        if attempt.is_repeat:
            return not attempt.is_number and self._relied_on.isdisjoint(attempt.nodes)
        is_data = attempt.observation and not attempt.is_number
        return bool(is_data or attempt.step.error) or not self.state.cleared.issuperset(
            attempt.nodes
        )

    def _detour(self, attempt: Attempt) -> float:
        """After a failure, it is best to replace a whole result, and the first that is absent."""
        before = self._before(attempt)
        failed = (node for node in before if node.step.error and node.step is not attempt.step)
        is_blocked = any(failed) or not before.isdisjoint(self._nones)
        is_part = (
            not attempt.observation
            and attempt.name
            and attempt.statement
            and attempt.statement.function
        )
        return 0.25 * is_blocked + bool(is_part)

    def _suits(self, check: Check, unbound: Attempt) -> bool:
        uses = [node.tree for node in self.state.lineage.uses(unbound.nodes)]
        if any(isinstance(each, ast.Slice) for each in uses):
            return False  # a position
        if check.sort != "tokens":
            return self._is_absent(check)
        names = {node.tree for node in unbound.nodes}
        parts = [
            each.slice for each in uses if isinstance(each, ast.Subscript) and each.value in names
        ]
        is_map = bool(parts) and not any(isinstance(each, ast.Slice | ast.Tuple) for each in parts)
        return is_map if isinstance(check, Codec) else not parts

    def _is_absent(self, check: Check) -> bool:
        seen = self.state.seen(check)
        if isinstance(check, Part) and Fitter.of(self.state).is_whole_text(check):
            seen = [each for each in seen if isinstance(each.value, Sequence)]  # as ids
        # A right table that a result was not computed from is of no use to it.
        is_unused = check.sort == "table" and any(each.id == check.charged_to for each in self.lost)
        is_unused |= check.sort == "table" and all(each.shown for each in seen)
        return check in self.lost or is_unused or not seen

    @cached_property
    def _wanted(self) -> list[Check]:
        """The values whose repair could restore some check, besides the one that pays."""
        amiss = {
            each.charged_to or each.id for each in (*self.lost, *(one.check for one in self.done))
        }
        return [
            check
            for check in self.state.search.everything
            if check.supply_count
            and (not isinstance(check, Part) or check.charged_to in amiss)
            and any(
                each in self.lost and each.id != (check.charged_to or check.id)
                for each in restorable(self.state, check)
            )
        ]

    @cached_property
    def _wrong(self) -> dict[Check, Observation]:
        return {
            check: seen for check, seen in self.walked.found.items() if not self.walked.earns(check)
        }

    @cached_property
    def _misread(self) -> set[Node]:
        return {node for each in self._wrong.values() for node in self.state.lineage.nodes_of(each)}

    @cached_property
    def _relied_on(self) -> set[Node]:
        results = []
        for check, seen in self.walked.found.items():
            if check.sort == "number" and self.walked.matches[check].is_right:
                # A second infinity may be another result, gone wrong.
                is_sure = check.is_distinctive(self.state.search.expected(check))
                results += [seen, *(self.state.seen(check) if is_sure else ())]
        return ancestors(node for seen in results for node in self.state.lineage.nodes_of(seen))

    @cached_property
    def _nones(self) -> set[Node]:
        return {node for each in attempts_in(self.state) if each.is_none for node in each.nodes}


def _are_made_together(one: Patch, other: Patch) -> bool:
    """One statement often makes two values of a kind, as in `train, held_out = ...`."""
    at, statement = one.explanation.search.everything.index, one.attempt.statement
    names = [*written_targets(statement.tree)] if statement else []
    both = [one.attempt.name, other.attempt.name]
    return (
        (one.spot, one.before) == (other.spot, other.before)
        and [name for name in names if name in both] == both
        and type(one.check) is type(other.check)
        and one.check.sort != "table"
        and (at(one.check), one.supply) < (at(other.check), other.supply)
    )


def _with_its_like(patch: Patch, patches: list[Patch]) -> Trial:
    """A helper that is called twice for one value needs the same repair twice."""

    def likeness(each: Patch) -> object:
        seen, inputs = each.attempt.observation, Fitter.of(each.explanation).inputs(each.attempt)
        return (each.check, each.supply, each.spot, seen.identity, inputs) if seen else each

    return tuple(
        each for each in patches if each.spot == patch.spot and likeness(each) == likeness(patch)
    )


def _unbound(state: Explanation) -> Iterator[Attempt]:
    """The names that were read before anything bound them, but for those of functions."""
    lineage, uses = state.lineage, dict[str, list[Node]]()
    for node in lineage.nodes:
        uses.setdefault(node.unbound, []).append(node)
    calls = [node.tree for node in lineage.nodes if isinstance(node.tree, ast.Call)]
    for name in sorted(uses.keys() - {"", *(getattr(each.func, "id", "") for each in calls)}):
        step = uses[name][0].step
        statement = lineage.statement(step.unit, step.node)
        if uses[name][0].is_misspelt and uses[name][0].callers:
            continue  # a name of the helper's own, which differs from call to call
        if statement and name not in written_targets(statement.tree):  # else it is mended after
            yield Attempt(step, tuple(uses[name]), None, statement, name)


def as_json(trials: list[Trial], work: Work, cells: tuple[str, ...]) -> dict[str, Any]:
    """What `kernel/probe/repair.py` is told. The values are those of the repair text alone."""
    supplies: dict[str, Any] = {}

    def describe(patch: Patch) -> dict[str, Any]:
        if (name := f"{patch.check.id}:{patch.supply}") not in supplies:
            supply = patch.check.supplies(work)[patch.supply]
            supplies[name] = {**supply, "pandas": "pandas" in "".join(cells)}
        place = {**patch.spot._asdict(), "turn": patch.turn, "name": patch.attempt.name}
        return {**place, "before": patch.before, "supply": name, "container": patch.container}

    listed = [[*map(describe, trial)] for trial in trials]
    return {"cells": cells, "supplies": supplies, "trials": listed}
