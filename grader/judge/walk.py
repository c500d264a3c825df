"""Goes through the checks in order, and explains each by the values that the reference can give."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

from grader.checks import Check
from grader.judge.attempts import RESULT_ROLES, attempt_at, attempts_in, has_symptoms
from grader.judge.blame import Blame
from grader.judge.explanation import Explanation
from grader.judge.fit import UNBOUND, Fitter
from grader.judge.search import Candidate, Mistakes, Origin, Search, prominence
from grader.records.evidence import Grid, Observation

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
    """`unmatched` are the checks in which a repair has shown the mistake to be another."""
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
            if other and other.mistakes and _is_made_at(other, first, check):
                waiting[waiting.index(first)] = check
                check, match = first, other
        if match and match.mistakes:
            match = replace(match, repeats=_repeated(match, check, matches))
            state = state.charging(match.repeats or check, match.mistakes)
        if match:
            matches[check] = match
    return Walked(matches, state)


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
            if match.diagnosis and match.diagnosis == first.diagnosis:
                return other
    return None


def _is_its_own(match: Match, check: Check) -> bool:
    return any(
        each in check.mistakes or (each.source and each.diagnosis) for each in match.mistakes
    )


def _is_made_at(match: Match, first: Check, later: Check) -> bool:
    return any(match.before.inputs(later) & set(each.swaps) for each in match.mistakes)


def _match(state: Explanation, check: Check, taken: Sequence[Observation]) -> Match | None:
    right = _best(state, check, (), taken)
    if right and right.origin >= Origin.UNDECIDED:
        # Where right and wrong both appear, the one that later results follow from is graded.
        if state.search.twins and _may_have_rival(state, check):
            followed = (
                each for each in _wrong(state, check, right, taken) if _is_rival(each, check)
            )
            wrong = max(followed, key=lambda each: each.rank, default=None)
            if wrong and not _is_followed(state, check, right, wrong):
                return wrong
        return Match(state, right)
    ranked = sorted(_wrong(state, check, None, taken), key=lambda each: each.rank, reverse=True)
    best = ranked[0] if ranked else None
    if not best or best.is_shared or not best.diagnosis:
        for mistakes in state.versions(check):
            for near in state.search.near(check, mistakes):
                if (
                    near.origin >= Origin.UNDECIDED
                    and not state.claimants(near.observation)
                    and not _is_from_sweep(state, near.observation)
                    and (near.origin is Origin.COMPUTED or len(state.search.twins) < 2)
                ):
                    return Match(state, near)
    if check.implied and (implied := _implied(state, check, best)):
        return implied
    if best and best.is_shared and _has_better_attempt(state, check, best):
        return next((each for each in ranked if not each.is_shared), None)
    if best and any(each.rank == best.rank and each.diagnosis != best.diagnosis for each in ranked):
        return replace(best, has_runner_up=True)
    return best


def _is_rival(wrong: Match, check: Check) -> bool:
    """Unlike another number that only took over the variable."""
    assert wrong.candidate
    is_number = check.sort == "number"
    return bool(wrong.support) and (
        not is_number
        or Fitter.of(wrong.before).has_inputs(check, wrong.candidate)
        or wrong.before.lineage.derives(wrong.candidate.observation, *wrong.before.seen(check))
    )


def _may_have_rival(state: Explanation, check: Check) -> bool:
    """Not if the very next table follows from the right value, or if no later result is amiss."""
    following = [each for each in state.followers(check) if each.sort == "table"][:1]
    return not any(map(state.seen, following)) and bool(_unexplained_followers(state, check))


def _unexplained_followers(state: Explanation, check: Check) -> list[Check]:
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


def _has_better_attempt(state: Explanation, check: Check, shared: Match) -> bool:
    """The right value of something else is blamed only if nothing else was meant for this."""
    return not shared.support and any(
        (fit := Fitter.of(state).fit(check, each))
        and not (fit.is_repeat or fit.distance > (UNBOUND if each.step.error else 0))
        and (check.sort == "number" or (fit.gap <= 1 and has_symptoms(each, state)))
        for each in attempts_in(state)
    )


def _is_from_sweep(state: Explanation, seen: Observation) -> bool:
    """Of many tables tried in a loop, one will come near by design and not by rounding."""
    if not any(each.site.in_loop for each in state.search.main.copies_of(seen)):
        return False
    own = state.lineage.behind(seen)
    tables = [
        each
        for each in attempts_in(state)
        if each.observation and isinstance(each.observation.value, Grid)
    ]
    return any(not own.isdisjoint(each.nodes) for each in tables)


def _best(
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


def _is_taken(state: Explanation, candidate: Candidate, taken: Sequence[Observation]) -> bool:
    """A mistake can make two results equal. The student must still have computed both."""
    seen, derives = candidate.observation, state.lineage.derives
    return bool(candidate.mistakes) and any(
        isinstance(seen.value, float)
        and isinstance(other.value, float)
        and math.isclose(seen.value, other.value, rel_tol=1e-6)
        and (derives(seen, other) or derives(other, seen))
        for other in taken
    )


def _may_be(state: Explanation, check: Check, candidate: Candidate) -> bool:
    """Lineage's veto, for a match that may be chance and that no twin can confirm."""
    search, seen = state.search, candidate.observation
    lineage = search.main.lineage
    if candidate.origin is Origin.TYPED or not search.other:
        return True
    is_inexact = check.sort == "number" and candidate.expected != search.expected(
        check, candidate.mistakes
    )
    if is_inexact and _is_from_sweep(state, seen):
        return False
    is_plain = check.sort == "number" and not check.is_distinctive(candidate.expected)
    is_unconfirmed = is_plain and (
        seen.from_output or not (search.twins and search.follows_text(check, candidate.mistakes))
    )
    if not (
        check.shows_a_table or is_unconfirmed or candidate.origin is Origin.UNDECIDED
    ) or lineage.is_unknown(seen):
        return True
    behind = state.recognised_behind(lineage.nodes_of(seen))
    has_table = any(each.sort == "table" for each in behind)
    if check.shows_a_table:
        others = [
            places[0] for _, places in search.main.seen(Grid) if places[0].value is not seen.value
        ]
        return has_table or not (lineage.derives(seen, *others) or lineage.trains)
    if is_plain:
        if (
            any(each.source for each in candidate.mistakes)
            and not search.follows_text(check, candidate.mistakes)
            and math.isfinite(search.expected(check))
            and not math.isfinite(candidate.expected)
        ):
            return False  # one infinity would stand for every result
        is_result = seen.site.role in ("bound", "shown", "printed", "returned") and not (
            seen.site.in_loop and not seen.shown
        )
        return is_result and Fitter.of(state).has_inputs(check, candidate)
    return has_table or check.sort != "number" or len(search.twins) < 2


def _wrong(
    state: Explanation, check: Check, right: Candidate | None, taken: Sequence[Observation]
) -> Iterator[Match]:
    search, main = state.search, state.search.main
    inferred = main.keep((_wrong, check), lambda: [*check.infer(main)] if check.infer else [])
    charged = {owner for _, owner in state.charged}
    # A value that was charged as one mistake is no sign of another.
    inferred = [
        each for each in inferred if not (each.source and state.claimants(each.source) & charged)
    ]
    found = list(_named(state, check, [(each,) for each in (*check.mistakes, *inferred)], taken))
    unexplained = (
        [each.observation for each in attempts_in(state) if each.observation and not each.is_repeat]
        if not any(each.support and not each.is_shared for each in found)
        else []
    )
    if (
        not right
        and unexplained
        and all(each.is_shared for each in found)
        and (check.sort != "number" or any(isinstance(each.value, float) for each in unexplained))
    ):
        pairs = [
            pair
            for pair in combinations(check.mistakes, 2)
            if not set(pair[0].swaps) & set(pair[1].swaps)
        ]
        checks = list(search.assignment.checks)
        earlier = {
            each: None
            for other in checks[: checks.index(check)]
            for each in other.mistakes
            if each.diagnosis and state.inputs(check) & set(each.swaps)
        }
        more = _named(state, check, [*pairs, *((each,) for each in earlier)], taken)
        found += [
            each
            for each in more
            if each.candidate
            and not each.is_shared
            and each.candidate.origin is Origin.COMPUTED
            and check.is_distinctive(each.candidate.expected)
        ]
    yield from found
    if state.followers(check) and not any(each.support and not each.is_shared for each in found):
        work = search.work(check, state.versions(check)[-1]) or main.work
        moving = [
            each for each in unexplained if check.sort == "tokens" or not search.is_unchanged(each)
        ]
        for mistake in list(
            check.as_own(
                main,
                work,
                [
                    each
                    for each in moving
                    if not (each.site.in_loop or _is_converted(state, check, each, right))
                ],
            )
        )[:MAX_OWN]:
            assert mistake.source
            if support := _support(state, check, (mistake,), mistake.source):
                place = min(
                    main.copies_of(mistake.source),
                    key=prominence,
                )
                yield Match(
                    state,
                    Candidate(place, (), Origin.COMPUTED, check.expected(work)),
                    (mistake,),
                    support=support,
                )


def _is_converted(
    state: Explanation, check: Check, seen: Observation, right: Candidate | None
) -> bool:
    """A number that is worked out from the right one is a later result, and no rival to it.

    Unless the right one was only a part of its formula.
    """
    if not right or check.sort != "number":
        return False
    results = [each for each in state.seen(check) if each.site.role in RESULT_ROLES]
    return bool(results) and state.lineage.derives(seen, *results)


def _named(
    state: Explanation, check: Check, options: list[Mistakes], taken: Sequence[Observation]
) -> Iterator[Match]:
    for mistakes in options:
        found = _best(state, check, mistakes, taken)
        if (
            found
            and found.origin >= Origin.UNDECIDED
            and not _is_on_the_way(state, check, mistakes, found.observation)
        ):
            claimants = state.claimants(found.observation)
            # On this text, a mistake may give the right value.
            is_constant = (
                check.is_distinctive(found.expected)
                and check.sort == "number"
                and bool(claimants)
                and state.search.is_unchanged(found.observation)
            )
            if not (check in claimants or is_constant or found.observation in state.seen(check)):
                support = _support(state, check, mistakes, found.observation)
                yield Match(state, found, mistakes, None, support, bool(claimants))


def _is_on_the_way(state: Explanation, check: Check, mistakes: Mistakes, seen: Observation) -> bool:
    """A total that is then divided, however wrongly, is not a total given in place of a mean."""
    if check.sort != "number" or any(each.shown for each in state.search.main.copies_of(seen)):
        return False
    converted = {
        each.identity
        for later in state.followers(check)
        for each in _following(state, later, mistakes, seen)
    }
    results = [
        each.observation
        for each in attempts_in(state)
        if each.observation and each.is_number and each.observation.identity != seen.identity
    ]
    later = {each.identity for each in results if state.lineage.derives(each, seen)}
    return bool(later) and later.isdisjoint(converted)


def _support(
    state: Explanation, check: Check, mistakes: Mistakes, source: Observation | None
) -> int:
    """How many later results only these mistakes explain."""
    return sum(
        bool(_following(state, later, mistakes, source))
        for later in _unexplained_followers(state, check)
    )


def _following(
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


def _is_followed(state: Explanation, check: Check, right: Candidate, wrong: Match) -> bool:
    """Whether some later result follows from the right value, and not from the wrong one."""
    assert wrong.candidate
    search, lineage = state.search, state.search.main.lineage
    rights = state.seen(check)
    wrongs = search.main.copies_of(wrong.candidate.observation)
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
                for each, _ in search.matches(later, (*earlier, *wrong.mistakes))
            }
            found = [
                each for each in _following(state, later, (), None) if each.identity not in either
            ]
            if (
                found
                and later.sort == "number"
                and (best := _best(state, later, ()))
                and best.origin is not Origin.COMPUTED
            ):
                continue
        if any(lineage.derives(each, *rights) for each in found):
            return True
    return False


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
            (found := _following(state, later, (), None))
            and (best := _best(state, later, ()))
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
            if found := _following(state, later, (mistake,), None):
                return Match(state, None, (mistake,), found[0])
    return None
