"""Puts right values into the notebook, round by round, and keeps the repairs that help.

A teaching assistant fixes the first bug and runs the rest again. The repair that restores the most
later results names the statement at fault, and proves that those results are carried.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from grader.checks import Check, View
from grader.judge.attempts import Attempt
from grader.judge.explanation import Explanation
from grader.judge.search import Search
from grader.judge.trials import Spot, Trial, is_stub, restorable, spot_of
from grader.judge.walk import Walked, walk
from grader.records.evidence import Evidence, Observation

PUT_IN = ("mended", "supplied")


@dataclass(frozen=True)
class Repaired:
    real: Walked
    latest: Walked  # of the run with the patches, or the real one if there are none
    patches: Trial = ()
    tried: frozenset[Spot] = frozenset()  # where a right value went in and the notebook ran on
    overruled: frozenset[str] = frozenset()

    def earns(self, check: Check) -> bool:
        return self.real.earns(check) or self.restores(check)

    def restores(self, check: Check) -> bool:
        """Not by a right version that was there all along, beside the wrong one that is graded."""
        seen = self.latest.found.get(check)
        is_beside = seen and check in self.real.found and not self.has_reached(seen)
        return self.latest.earns(check) and not is_beside

    def settles(self, lost: set[Check]) -> bool:
        """Whether each of these is restored or put in, and nothing raises any more."""
        unpatched = lost - {each.check for each in self.patches}
        steps = self.latest.state.search.main.evidence.steps
        return all(map(self.earns, unpatched)) and not any(each.error for each in steps)

    def has_tried(self, attempt: Attempt) -> bool:
        return spot_of(attempt) in self.tried

    def has_reached(self, seen: Observation) -> bool:
        """Whether this, of the latest run, comes from a value that was put right."""
        view = self.latest.state.search.main
        patches = [each for each in view.evidence.observations if each.site.role in PUT_IN]
        return bool(patches) and view.lineage.derives(seen, *patches)

    def after(
        self, ran: list[tuple[Trial, View]], lost: set[Check], checks: list[Check]
    ) -> "Repaired":
        """With the best of these trials, if any restored more than it broke."""
        search = self.real.state.search
        tried = self.tried.union(patch.spot for trial, _ in ran for patch in trial)
        merits = [self._merit(trial, view, lost) for trial, view in ran]
        if not any(merits):
            return replace(self, tried=tried)
        patches, view = ran[merits.index(max(merits))]
        # With a lineage of its own, in which the patches are.
        latest = walk(
            Search(search.assignment, replace(view, like=None, _kept={}), other=search.main), checks
        )
        overruled = self.overruled | _overruled(self.real, patches) | _borrowed(self.real, latest)
        real = self.real if overruled == self.overruled else walk(search, checks, overruled)
        return Repaired(real, latest, patches, tried, overruled)

    def _needs_no_repair(self, check: Check) -> bool:
        """On a short text, as where only the last of several batches counts."""
        search = self.real.state.search
        if not (search.twins and check.is_distinctive(search.expected(check))):
            return False
        twin = search.twins[0]
        found = check.find(check.expected(twin.work), twin)
        was_wrong = not search.matches(check)
        return was_wrong and any(not check.is_rounded_copy(each, twin) for each in found)

    def _merit(self, trial: Trial, view: View, lost: set[Check]) -> tuple[int, ...]:
        state, fresh = self.latest.state, trial[len(self.patches) :]
        search = Search(state.search.assignment, view, other=self.real.state.search.main)
        nodes = [node for patch in fresh for node in patch.attempt.nodes]
        changed = state.lineage.after(nodes).union(nodes)
        steps, given = {node.step.id for node in changed}, {each.check for each in trial}
        hoped = {each for patch in fresh for each in restorable(state, patch.check)} & lost
        if not all(each.attempt.is_repeat for each in fresh):  # much gives an infinity
            hoped = {
                each
                for each in hoped
                if each.sort != "number" or math.isfinite(search.expected(each))
            }
        hoped -= given | {each for each in hoped if self._needs_no_repair(each)}
        restored = sum(_is_right(search, each, steps, state) for each in hoped)
        broken = restored and sum(
            not _is_right(search, check, steps, state)
            for check, seen in self.latest.found.items()
            if check.sort == "number" and self.latest.earns(check)
            if not changed.isdisjoint(state.lineage.nodes_of(seen))
        )
        # A blank table is as good as typed, unless the notebook goes on as if it were filled.
        fills_stub = any(
            each.check.sort == "table" and is_stub(each.attempt, state) for each in fresh
        )
        if restored <= broken + fills_stub:
            return ()
        errors, last = sum(bool(step.error) for step in view.evidence.steps), trial[-1]
        gain, rank = restored + len(given & lost), search.everything.index(last.check)
        return gain, -errors, -len(trial), -rank, bool(last.attempt.step.error), last.attempt.order


def as_run(trial: Trial, container: int, evidence: Evidence) -> tuple[Trial, Evidence]:
    """The trial with the container that it ran with, and its evidence with the patches in it."""
    turns: dict[tuple[str, str, int], list[int]] = defaultdict(list)
    for patch in trial:
        turns[patch.spot].append(patch.turn)
    patches = (
        replace(each, container=container) if each.container is None else each for each in trial
    )
    return tuple(patches), replace(evidence, mended=dict(turns))


def _is_right(search: Search, check: Check, steps: set[str], state: Explanation) -> bool:
    """Whether those steps gave this result, right or carried from a named mistake."""
    earlier = [
        (mistake,)
        for mistake, payer in state.charged
        if payer is not check and not mistake.source and state.inputs(check) & set(mistake.swaps)
    ]
    return any(
        each.step.id in steps
        and each.site.role not in PUT_IN
        and not check.is_rounded_copy(each, search.main)
        # A size may be the right whole number too, and an infinity may have been there before.
        and (
            check.sort != "number"
            or check.is_distinctive(expected)
            or not search.is_unchanged(each)
        )
        and (check.sort != "number" or (expected and (not mistakes or math.isfinite(expected))))
        for mistakes in [(), *earlier]
        for each, expected in search.matches(check, mistakes)
    )


def _overruled(real: Walked, patches: Trial) -> set[str]:
    """The checks for which a repair has shown that another value was the student's attempt."""
    overruled = set()
    for patch in patches:
        match = real.matches.get(patch.check)
        if match and match.mistakes and match.candidate:
            behind = real.state.lineage.behind(match.candidate.observation)
            if all(node.step.id != patch.attempt.step.id for node in behind):
                overruled.add(patch.check.id)
    return overruled


def _borrowed(real: Walked, latest: Walked) -> set[str]:
    """The checks that were matched to a number which, once all is right, is another's result."""
    view, state = latest.state.search.main, latest.state
    return {
        check.id
        for check, seen in real.found.items()
        if check.sort == "number" and not latest.earns(check)
        if (now := view.counterpart(seen)) and now.turn == seen.turn
        if any(latest.earns(each) and each.id != check.id for each in state.claimants(now))
    }
