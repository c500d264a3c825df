"""Says which later results follow from one version of a value, and not from another."""

from functools import partial

from grader.checks import Check
from grader.judge.attempts import attempts_in
from grader.judge.candidates import best_candidate
from grader.judge.explanation import Explanation
from grader.judge.fit import Fitter
from grader.judge.search import Candidate, Mistakes, Origin
from grader.records.evidence import Observation


def support_for(
    state: Explanation, check: Check, mistakes: Mistakes, source: Observation | None
) -> int:
    """How many later results only these mistakes explain."""
    return sum(
        bool(following(state, later, mistakes, source))
        for later in unexplained_followers(state, check)
    )


def unexplained_followers(state: Explanation, check: Check) -> list[Check]:
    """The later results that a mistake here could explain: none that was never attempted."""

    def was_attempted(later: Check) -> bool:
        attempts = [each for each in attempts_in(state) if each.observation and not each.is_repeat]
        return any(Fitter.of(state).may_be(later, each) for each in attempts)

    return [
        later
        for later in state.followers(check)
        if later.sort
        and not any(each.origin > Origin.TYPED for each in state.search.candidates(later, ()))
        and state.search.main.keep(
            (was_attempted.__name__, state, later), partial(was_attempted, later)
        )
    ]


def following(
    state: Explanation, later: Check, mistakes: Mistakes, source: Observation | None
) -> list[Observation]:
    search, lineage = state.search, state.search.main.lineage
    copies = search.main.copies_of(source) if source else []
    # A later table may have a mistake of its own. A number would then fit by chance.
    flaws: list[Mistakes] = [(), *((each,) for each in later.mistakes if later.sort == "table")]
    for flaw in flaws if later.is_distinctive(search.expected(later)) else ():
        without = (
            {
                each.identity
                for earlier in state.versions(later)
                for each, _ in search.matches(later, (*earlier, *flaw))
            }
            if mistakes
            else set()
        )
        found = [
            each
            for earlier in state.versions(later)
            for each, expected in search.matches(later, (*earlier, *mistakes, *flaw))
            if later.is_distinctive(expected)
            and search.is_original(later, each)
            and not search.is_unchanged(each)
            and each.identity not in without
            and not ((mistakes or flaw) and state.claimants(each) - {later})
            and (not copies or lineage.derives(each, *copies))
        ]
        if found:
            return found
    return []


def is_followed(state: Explanation, check: Check, wrong: Candidate, mistakes: Mistakes) -> bool:
    """Whether some later result follows from the right value, and not from the wrong one."""
    search, lineage = state.search, state.search.main.lineage
    rights = state.seen(check)
    wrongs = search.main.copies_of(wrong.observation)
    for later in state.followers(check):
        if later.shows_a_table:
            found = [
                each
                for each in state.seen(later)
                if check.sort == "table" and not lineage.derives(each, *wrongs)
            ]
        else:
            either = {
                each.identity
                for earlier in state.versions(later)
                for each, _ in search.matches(later, (*earlier, *mistakes))
            }
            found = [
                each for each in following(state, later, (), None) if each.identity not in either
            ]
            if (
                found
                and later.sort == "number"
                and (best := best_candidate(state, later, ()))
                and best.origin is not Origin.COMPUTED
            ):
                continue
        if any(lineage.derives(each, *rights) for each in found):
            return True
    return False
