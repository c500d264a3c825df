"""A check's value as it was found, and the wrong versions that it may be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

from grader.checks import Check
from grader.judge.attempts import RESULT_ROLES, attempt_at, attempts_in
from grader.judge.blame import Blame
from grader.judge.candidates import best_candidate
from grader.judge.explanation import Explanation
from grader.judge.fit import Fitter
from grader.judge.search import Candidate, Mistakes, Origin, prominence
from grader.judge.support import following, support_for
from grader.records.evidence import Observation

MAX_OWN = 16


@dataclass(frozen=True)
class Match:
    """A check's value was found: right, carried, or wrong in a way that we can compute."""

    before: Explanation
    candidate: Candidate | None  # None if it is known only by what follows from it
    mistakes: Mistakes = ()  # those first made here
    place: Observation | None = None  # for a value that was never held
    support: int = 0  # how many later results follow from those mistakes
    is_shared: bool = False  # the value is also the right one of something else
    has_runner_up: bool = False
    repeats: Check | None = None  # the earlier check that has paid for those mistakes

    @property
    def diagnosis(self) -> str | None:
        return next(filter(None, (each.diagnosis for each in self.mistakes)), None)

    @property
    def is_earned(self) -> bool:
        return not self.mistakes or self.repeats is not None

    @property
    def is_right(self) -> bool:
        """And not only carried."""
        return not (self.mistakes or (self.candidate and self.candidate.mistakes))

    @cached_property
    def blame(self) -> Blame | None:
        seen = self.candidate.observation if self.candidate else self.place
        attempt = attempt_at(self.before, seen) if seen and self.mistakes else None
        return Blame(self.before, attempt) if attempt else None

    @property
    def rank(self) -> tuple[int, int, bool, bool]:
        """Most results explained, then fewest mistakes, then named before unnamed."""
        is_own = any(each.source for each in self.mistakes)
        return (
            self.support,
            -len(self.mistakes),
            not self.is_shared,
            bool(self.diagnosis or not is_own),
        )


def wrong_versions(
    state: Explanation, check: Check, has_right: bool, taken: Sequence[Observation]
) -> list[Match]:
    """The named mistakes first. The costlier guesses are made only if those explain nothing."""
    found = list(_named(state, check, _single_mistakes(state, check), taken))
    if _is_explained(found):
        return found
    attempts = [each for each in attempts_in(state) if not each.is_repeat]
    unexplained = [each.observation for each in attempts if each.observation]
    may_be_there = check.sort != "number" or any(
        each.is_number and Fitter.of(state).may_be(check, each) for each in attempts
    )
    if may_be_there and not has_right and all(each.is_shared for each in found):
        rarer = _named(state, check, _rarer_mistakes(state, check), taken)
        found += [each for each in rarer if _is_beyond_doubt(each, check)]
    if state.followers(check) and not _is_explained(found):
        found += _own(
            state,
            check,
            [each for each in unexplained if not (has_right and _is_converted(state, check, each))],
        )
    return found


def _is_explained(found: list[Match]) -> bool:
    return any(each.support and not each.is_shared for each in found)


def _is_beyond_doubt(match: Match, check: Check) -> bool:
    """Of so many guesses in so many accepted forms, one would fit any number."""
    if match.is_shared or not (found := match.candidate) or found.origin is not Origin.COMPUTED:
        return False
    state = match.before
    exact = state.search.expected(check, found.mistakes)
    if check.sort != "number":
        return check.is_distinctive(exact)
    behind = [state.landmarks.get(node, ()) for node in state.lineage.behind(found.observation)]
    results = {each.key for checks in behind for each in checks if each.sort == "number"}
    takes_up_another_task = bool(results - state.inputs(check))
    return check.is_distinctive(exact) and found.expected == exact and not takes_up_another_task


def _single_mistakes(state: Explanation, check: Check) -> list[Mistakes]:
    main = state.search.main
    inferred = main.keep((Match, check), lambda: [*check.infer(main)] if check.infer else [])
    return [(each,) for each in (*check.mistakes, *inferred)]


def _rarer_mistakes(state: Explanation, check: Check) -> list[Mistakes]:
    """Two of its own at once, or one of an earlier task that is first made here."""
    pairs = [
        (one, other)
        for one, other in combinations(check.mistakes, 2)
        if one.swaps.keys().isdisjoint(other.swaps)
    ]
    checks = list(state.search.assignment.checks)
    earlier = dict.fromkeys(
        each for other in checks[: checks.index(check)] for each in other.mistakes
    )
    used = state.inputs(check)
    return [*pairs, *((each,) for each in earlier if each.diagnosis and used & set(each.swaps))]


def _own(state: Explanation, check: Check, among: list[Observation]) -> Iterator[Match]:
    """The student's own wrong values from which some later result follows."""
    search, main = state.search, state.search.main
    work = search.work(check, state.versions(check)[-1]) or main.work
    moving = [each for each in among if check.sort == "tokens" or not search.is_unchanged(each)]
    for mistake in islice(
        check.as_own(main, work, [each for each in moving if not each.site.in_loop]), MAX_OWN
    ):
        assert mistake.source
        if support := support_for(state, check, (mistake,), mistake.source):
            place = min(main.copies_of(mistake.source), key=prominence)
            candidate = Candidate(place, (), Origin.COMPUTED, check.expected(work))
            yield Match(state, candidate, (mistake,), support=support)


def _is_converted(state: Explanation, check: Check, seen: Observation) -> bool:
    """A number that is worked out from the right one is a later result, and no rival to it.

    Unless the right one was only a part of its formula.
    """
    results = [each for each in state.seen(check) if each.site.role in RESULT_ROLES]
    return check.sort == "number" and bool(results) and state.lineage.derives(seen, *results)


def _named(
    state: Explanation, check: Check, options: list[Mistakes], taken: Sequence[Observation]
) -> Iterator[Match]:
    for mistakes in options:
        found = best_candidate(state, check, mistakes, taken)
        if (
            found
            and found.origin >= Origin.UNDECIDED
            and not _is_on_the_way(state, check, mistakes, found.observation)
        ):
            claimants = state.claimants(found.observation)
            if check not in claimants:  # on this text, a mistake may give the right value
                support = support_for(state, check, mistakes, found.observation)
                yield Match(state, found, mistakes, None, support, bool(claimants))


def _is_on_the_way(state: Explanation, check: Check, mistakes: Mistakes, seen: Observation) -> bool:
    """A total that is then divided, however wrongly, is not a total given in place of a mean."""
    if check.sort != "number" or any(each.shown for each in state.search.main.copies_of(seen)):
        return False
    if state.cleared.issuperset(state.lineage.nodes_of(seen)) and not state.claimants(seen):
        return True
    converted = {
        each.identity
        for later in state.followers(check)
        for each in following(state, later, mistakes, seen)
    }
    results = [
        each.observation
        for each in attempts_in(state)
        if each.observation and each.is_number and each.observation.identity != seen.identity
    ]
    later = {each.identity for each in results if state.lineage.derives(each, seen)}
    return bool(later) and later.isdisjoint(converted)
