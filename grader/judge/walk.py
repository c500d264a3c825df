"""Goes through the checks in order, and explains each by the values that the reference can give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.checks import Check
from grader.judge.attempts import Attempt, attempts_in
from grader.judge.candidates import best_candidate, is_from_sweep
from grader.judge.explanation import Explanation
from grader.judge.fit import UNBOUND, Fitter
from grader.judge.match import Match, wrong_versions
from grader.judge.search import Candidate, Origin, Search
from grader.judge.support import following, is_followed, unexplained_followers
from grader.records.evidence import Observation


@dataclass(frozen=True)
class Walked:
    matches: dict[Check, Match]
    state: Explanation

    @property
    def found(self) -> dict[Check, Observation]:
        matches = self.matches.items()
        return {check: each.candidate.observation for check, each in matches if each.candidate}

    @property
    def is_undecided(self) -> bool:
        candidates = [each.candidate for each in self.matches.values() if not each.mistakes]
        return any(each and each.origin is Origin.UNDECIDED for each in candidates)

    def earns(self, check: Check) -> bool:
        return check in self.matches and self.matches[check].is_earned


def walk(search: Search, checks: list[Check], unmatched: frozenset[str] = frozenset()) -> Walked:
    """`unmatched` are the checks whose match has been shown to be something else."""
    state = Explanation(search)
    matches: dict[Check, Match] = {}
    waiting = list(checks)
    while waiting:
        check = waiting.pop(0)
        taken = [each.candidate.observation for each in matches.values() if each.candidate]
        match = None if check.id in unmatched else _match(state, check, taken)
        first = next((each for each in waiting if each.id == check.charge_after), None)
        if first and match and match.mistakes and not _is_its_own(match, check):
            other = _match(state, first, taken)
            if other and other.mistakes:
                waiting[waiting.index(first)] = check
                check, match = first, other
        if match and match.mistakes:
            match = replace(match, repeats=_repeated(match, check, matches))
            state = state.charging(match.repeats or check, match.mistakes)
        if match:
            matches[check] = match
    if borrowed := {
        check.id for check, each in matches.items() if _is_anothers(each, check, state)
    }:
        return walk(search, checks, unmatched | borrowed)
    return Walked(matches, state)


def _is_anothers(match: Match, check: Check, state: Explanation) -> bool:
    """A number that was only near may turn out to be a later result, given a later mistake."""
    if check.sort != "number" or match.mistakes or not match.candidate:
        return False
    claimants = state.claimants(match.candidate.observation)
    return bool(claimants) and check not in claimants


def _repeated(match: Match, check: Check, earlier: dict[Check, Match]) -> Check | None:
    """A table's mistake, made again on other data, can look like another mistake."""
    if check.sort == "number" and set(match.mistakes).isdisjoint(check.mistakes) and match.blame:
        for other, first in earlier.items():
            if (
                other.sort == "table"
                and first.blame
                and match.blame.is_repeat_of(first.blame, alike=False)
            ):
                return other
    return None


def _is_its_own(match: Match, check: Check) -> bool:
    """As a mistake in counts that this check pays for is."""
    bystanders = match.before.search.assignment.bystanders
    counts = [
        each for each in bystanders if each.charged_to == check.id and getattr(each, "whole", False)
    ]
    own = [mistake for each in (check, *counts) for mistake in each.mistakes]
    return any(each in own or (each.source and each.diagnosis) for each in match.mistakes)


def _match(state: Explanation, check: Check, taken: Sequence[Observation]) -> Match | None:
    right = best_candidate(state, check, (), taken)
    if right and right.origin >= Origin.UNDECIDED:
        return _rival(state, check, taken) or Match(state, right)
    ranked = sorted(
        wrong_versions(state, check, False, taken), key=lambda each: each.rank, reverse=True
    )
    best = ranked[0] if ranked else None
    is_named = best and best.diagnosis and not best.is_shared
    if not is_named and (near := _within_drift(state, check)):
        return Match(state, near)
    if check.implied and (implied := _implied(state, check, best)):
        return implied
    if (
        best
        and best.is_shared
        and not best.support
        and (right or _has_better_attempt(state, check, best))
    ):
        return next((each for each in ranked if not each.is_shared), None)
    tied = [each.diagnosis for each in ranked if best and each.rank == best.rank]
    if best and best.diagnosis and len(set(tied)) > 1:
        return replace(best, has_runner_up=True)
    return best


def _rival(state: Explanation, check: Check, taken: Sequence[Observation]) -> Match | None:
    """Where right and wrong both appear, the one that later results follow from is graded."""
    next_table = [each for each in state.followers(check) if each.sort == "table"][:1]
    if (
        not state.search.twins
        or any(map(state.seen, next_table))
        or not unexplained_followers(state, check)
    ):
        return None
    rivals = [each for each in wrong_versions(state, check, True, taken) if _is_rival(each, check)]
    best = max(rivals, key=lambda each: each.rank, default=None)
    if best and best.candidate and not is_followed(state, check, best.candidate, best.mistakes):
        return best
    return None


def _within_drift(state: Explanation, check: Check) -> Candidate | None:
    for mistakes in state.versions(check):
        for near in state.search.near(check, mistakes):
            least = Origin.UNDECIDED if len(state.search.twins) < 2 else Origin.COMPUTED
            seen = near.observation
            if near.origin >= least and not (state.claimants(seen) or is_from_sweep(state, seen)):
                return near
    return None


def _is_rival(wrong: Match, check: Check) -> bool:
    """Unlike another number that only took over the variable."""
    assert wrong.candidate
    is_number, steps = check.sort == "number", wrong.before.search.main.evidence.steps
    right = min((steps.index(each.step) for each in wrong.before.seen(check)), default=len(steps))
    if is_number and wrong.is_shared and right < steps.index(wrong.candidate.observation.step):
        return False  # it is the right result of a later task
    if check.sort == "table" and _is_a_later_table(wrong, check):
        return False
    return bool(wrong.support) and (
        not is_number
        or Fitter.of(wrong.before).has_inputs(check, wrong.candidate)
        or wrong.before.lineage.derives(wrong.candidate.observation, *wrong.before.seen(check))
    )


def _is_a_later_table(wrong: Match, check: Check) -> bool:
    """A new table that is made from the right one is a try at the next, if there is a next."""
    assert wrong.candidate
    state, seen = wrong.before, wrong.candidate.observation
    right = state.seen(check)
    has_next = any(each.sort == "table" for each in state.followers(check))
    is_new = not (wrong.diagnosis or seen.name in {each.name for each in right if each.name})
    return has_next and is_new and state.lineage.derives(seen, *right)


def _has_better_attempt(state: Explanation, check: Check, shared: Match) -> bool:
    """The right value of something else is blamed only if nothing else was meant for this."""
    charged, search = state.charging(check, shared.mistakes), state.search
    others = [
        each
        for each in attempts_in(state)
        if not (each.observation and charged.claimants(each.observation))
    ]
    results = {node for each in others if each.is_number for node in each.nodes}

    def is_better(attempt: Attempt) -> bool:
        fit, seen = Fitter.of(state).fit(check, attempt), attempt.observation
        if fit and not (fit.is_repeat or fit.distance > (UNBOUND if attempt.step.error else 0)):
            return check.sort == "number" or fit.gap <= 1
        # A table that comes from nowhere was still meant for this, if results come from it.
        is_alike = (
            check.sort == "table"
            and seen
            and check.gap(seen, search.expected(check), search.main) == 0
        )
        return (
            bool(is_alike)
            and state.lineage.trained.isdisjoint(attempt.nodes)
            and not results.isdisjoint(state.lineage.after(attempt.nodes))
        )

    return any(map(is_better, others))


def _implied(state: Explanation, check: Check, wrong: Match | None) -> Match | None:
    """A value that was never held anywhere is shown by what was computed from it."""
    failed = [each for each in attempts_in(state) if each.step.error and each.statement]
    if any(
        (fit := Fitter.of(state).fit(check, each)) and not fit.distance and not fit.gap
        for each in failed
    ):
        return None
    for later in state.followers(check):
        if (
            (found := following(state, later, (), None))
            and (best := best_candidate(state, later, ()))
            and best.origin is Origin.COMPUTED
        ):
            lineage = state.search.main.lineage
            if (
                wrong
                and wrong.candidate
                and not wrong.is_shared
                and lineage.derives(found[0], wrong.candidate.observation)
            ):
                return None
            return Match(state, None, place=best.observation)
    for mistake in check.mistakes if not wrong else ():
        for later in state.followers(check):
            if found := following(state, later, (mistake,), None):
                return Match(state, None, (mistake,), found[0])
    return None
