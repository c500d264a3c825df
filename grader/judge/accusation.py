"""Tells a typed result from a published number that was only noted down.

Neither earns points. But a false accusation is the worst error that this program can make, and no
word can tell the two apart, so only what the notebook does with the number counts.
"""

from grader.checks import Check
from grader.judge.explanation import Explanation
from grader.judge.search import Candidate, Origin
from grader.records.evidence import Observation


def uncomputed(state: Explanation, check: Check) -> list[Candidate]:
    """The observations of the right value that do not follow from the text."""
    search = state.search
    found = [*search.candidates(check, ())]
    # Another result may lie near enough to pass for a form of this one.
    found = [
        each
        for each in found
        if each.origin is Origin.TYPED or state.claimants(each.observation) <= {check}
    ]
    # Worked out from a typed rounding, it is only near.
    near = [each for each in search.near(check, ()) if not state.claimants(each.observation)]
    found = found or [
        each
        for each in near
        if each.origin is Origin.TYPED and check.is_reworked(each.observation, search.main)
    ]
    return [
        each
        for each in found
        if each.origin <= Origin.UNFOLLOWING
        and (
            check.may_be_accused(each.observation, search.main) or each.origin is Origin.UNFOLLOWING
        )
    ]


def typed_result(
    state: Explanation, found: list[Candidate], earned: set[Check]
) -> Observation | None:
    """The observation that presents a typed value as a result, if there is one."""
    lineage = state.search.main.lineage
    typed = [each.observation for each in found if each.origin is Origin.TYPED]
    if any(lineage.is_compared(each) or _is_among_targets(state, each, earned) for each in typed):
        return None
    return next((each for each in typed if lineage.is_shown(each)), None)


def _is_among_targets(state: Explanation, observation: Observation, earned: set[Check]) -> bool:
    """Whether it is in a list, in a notebook that also lists results that it did compute."""
    search = state.search

    def is_listed(seen: Observation) -> bool:
        return seen.from_output or any(each.path for each in search.main.copies_of(seen))

    return is_listed(observation) and any(
        check.is_distinctive(expected)
        and check.is_written_out(each, search.main)
        and is_listed(each)
        for check in earned
        if check.sort == "number" and search.follows_text(check)
        for expected in [search.expected(check)]
        for each in check.find(expected, search.main)
    )
