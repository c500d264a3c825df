"""Chooses among the observations that have a check's value."""

import math
from collections.abc import Sequence

from grader.checks import Check
from grader.judge.attempts import RESULT_ROLES, attempts_in
from grader.judge.explanation import Explanation
from grader.judge.fit import Fitter
from grader.judge.search import Candidate, Mistakes, Origin
from grader.lineage.nodes import ancestors
from grader.records.evidence import Grid, Observation


def best_candidate(
    state: Explanation, check: Check, fresh: Mistakes, taken: Sequence[Observation] = ()
) -> Candidate | None:
    """The most convincing observation of the value, with these mistakes and any earlier ones."""
    found = []
    for earlier in state.versions(check):
        for each in state.search.candidates(check, (*earlier, *fresh)):
            if _may_be(state, check, each) and not _is_taken(state, each, taken):
                # Better not one that a later check may need.
                is_needed = (
                    check.sort == "number"
                    and earlier
                    and len(state.claimants(each.observation)) > 1
                )
                if each.origin is Origin.COMPUTED and not is_needed:
                    return each
                found.append(each)
    return max(found, key=lambda each: each.origin, default=None)


def is_from_sweep(state: Explanation, seen: Observation) -> bool:
    """Of many tables tried in a loop, one will come near by design and not by rounding."""
    loops = {each.step for each in state.search.main.copies_of(seen) if each.site.in_loop}
    return bool(loops) and any(
        each.step in loops
        and isinstance(each.observation and each.observation.value, Grid)
        and not state.lineage.behind(seen).isdisjoint(each.nodes)
        for each in attempts_in(state)
    )


def _is_taken(state: Explanation, candidate: Candidate, taken: Sequence[Observation]) -> bool:
    """A mistake can make two results equal. The student must still have computed both."""
    seen, derives = candidate.observation, state.lineage.derives
    return bool(candidate.mistakes) and any(
        isinstance(seen.value, float)
        and isinstance(other.value, float)
        and (seen.identity == other.identity or math.isclose(seen.value, other.value, rel_tol=1e-6))
        and (derives(seen, other) or derives(other, seen))
        for other in taken
    )


def _may_be(state: Explanation, check: Check, candidate: Candidate) -> bool:
    """Lineage's veto, for a match that may be chance and that no twin can confirm."""
    search, seen, lineage = state.search, candidate.observation, state.lineage
    if candidate.origin is Origin.TYPED or not search.other:
        return True
    is_number = check.sort == "number"
    is_exact = not is_number or candidate.expected == search.expected(check, candidate.mistakes)
    if not is_exact and is_from_sweep(state, seen):
        return False
    if lineage.is_unknown(seen):
        return True
    if is_number and not check.is_distinctive(candidate.expected):
        return _may_be_plain(state, check, candidate)
    if check.shows_a_table:
        others = [places[0] for grid, places in search.main.seen(Grid) if grid is not seen.value]
        return _is_from_a_table(state, seen) or not (
            lineage.derives(seen, *others) or lineage.trains
        )
    is_undecided = is_number and candidate.origin is Origin.UNDECIDED and len(search.twins) > 1
    return not is_undecided or _is_from_a_table(state, seen)


def _may_be_plain(state: Explanation, check: Check, candidate: Candidate) -> bool:
    """Whole numbers and infinities turn up everywhere."""
    search, seen, site = state.search, candidate.observation, candidate.observation.site
    moves = search.follows_text(check, candidate.mistakes)
    if moves and search.twins and not seen.from_output and candidate.origin is not Origin.UNDECIDED:
        return True
    is_spoilt = math.isfinite(search.expected(check)) and not math.isfinite(candidate.expected)
    if is_spoilt and not moves and any(each.source for each in candidate.mistakes):
        return False  # one infinity would stand for every result
    if (
        candidate.mistakes
        and not math.isfinite(candidate.expected)
        and Fitter.of(state).lacks_table(check)
    ):
        return False
    is_result = site.role in RESULT_ROLES and (seen.shown or not site.in_loop)
    return is_result and Fitter.of(state).has_inputs(check, candidate)


def _is_from_a_table(state: Explanation, seen: Observation) -> bool:
    behind = ancestors(state.lineage.nodes_of(seen))
    return any(each.sort == "table" for node in behind for each in state.landmarks.get(node, ()))
