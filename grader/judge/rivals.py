"""Which wrong version of a value the student has, and whether later results follow from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import combinations, takewhile
from typing import Any

from grader.checks import Check, Mistake, Number, Table
from grader.judge.sightings import Origin, Search, Sighting, World
from grader.records.evidence import Observation, Symbols

MAX_COMBINED = 4
CLEARLY = 0.1


class Standing(IntEnum):
    """How well a rival explains the evidence, before counting what follows from it."""

    FOLLOWED_ONLY = 0  # an observation with nothing to say for it but later results
    PLAUSIBLE = 1
    NAMED_BUT_SHARED = (
        2  # a named mistake whose value is also a right one, such as the loss in bits
    )
    FROM_EARLIER_STEP = 3  # an earlier step's mistake, first made here
    NAMED = 4


@dataclass(frozen=True)
class Rival:
    mistakes: tuple[Mistake, ...]
    sighting: Sighting
    standing: Standing
    support: int
    distance: float = 0

    @property
    def rank(self) -> tuple[int, int, float]:
        return self.support, self.standing, -self.distance


@dataclass
class Ledger:
    """The mistakes charged so far, and what the evidence looks like in their light."""

    search: Search
    charged: dict[Mistake, Check] = field(default_factory=dict)
    repeats: list[Mistake] = field(default_factory=list)
    _handed_out: list[Any] = field(default_factory=list)
    _claims: dict[Any, set[Check]] | None = None
    _known_inputs: dict[Check, set[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._note_exact_results([()])

    def _note_exact_results(self, worlds: list[World]) -> None:
        search = self.search
        for check in (*search.assignment.checks, *search.assignment.bystanders):
            for world in worlds if isinstance(check, Number) else ():
                search.exact_results.update(check.find(search.expected(check, world), search.main))

    def charge(self, check: Check, mistakes: tuple[Mistake, ...]) -> None:
        repeats = [Mistake(None, swaps) for swaps in check.relied_on]
        for mistake in mistakes:
            repeats += check.repeats(mistake, self.search.main) if mistake.source else ()
        self.charged.update(dict.fromkeys((*mistakes, *repeats), check))
        self.repeats += repeats
        self._note_exact_results([tuple(each for each in self.charged if each not in self.repeats)])
        self._claims, self._known_inputs = None, {}

    def worlds(self, check: Check) -> list[World]:
        """A student may or may not make each earlier mistake again. The fewest come first."""
        used = self._inputs(check)
        relevant = [mistake for mistake in self.charged if used & set(mistake.swaps)]
        made = [mistake for mistake in relevant if mistake not in self.repeats][:MAX_COMBINED]
        worlds = [world for size in range(len(made) + 1) for world in combinations(made, size)]
        return worlds + [
            (*world, repeat) for repeat in relevant if repeat in self.repeats for world in worlds
        ]

    def is_claimed(self, observation: Observation, by_other_than: Check) -> bool:
        """Whether this is the right value of something else."""
        return bool(self._claimants(observation) - {by_other_than})

    def _claimants(self, observation: Observation) -> set[Check]:
        if self._claims is None:
            self._claims = {}
            assignment = self.search.assignment
            for check in (*assignment.checks, *assignment.bystanders):
                for world in self.worlds(check):
                    for each, _ in self.search.matches(check, world):
                        self._claims.setdefault(_identity(each), set()).add(check)
        return self._claims.get(_identity(observation), set())

    def followers(self, check: Check) -> list[Check]:
        checks = list(self.search.assignment.checks)
        return [
            later
            for later in checks[checks.index(check) + 1 :]
            if check.key in self._inputs(later)
            and later.is_telling(self.search.expected(later, ()))
        ]

    def same_helper(self, check: Check) -> Sighting | None:
        """An unexplained value from the very function that returned an earlier, unnamed wrong one.

        That is most likely the same mistake again, though nothing can be computed to confirm it.
        """
        search, main = self.search, self.search.main
        expected = search.expected(check, ())
        for mistake, earlier in self.charged.items():
            wrong = mistake.source and mistake.source.value
            if not (
                isinstance(wrong, float)
                and earlier.is_telling(right := search.expected(earlier, ()))
                and check.is_telling(expected)
            ):
                continue
            returned = [
                each
                for _, places in main.seen(float)
                for each in places
                if each.site.role == "returned"
            ]
            on_twin = check.expected(search.twins[0].work)
            same_on_any_text = math.isclose(on_twin, expected)
            helpers = {each.site.id for each in returned if each.value == wrong}
            gaps = {
                each: gap
                for each in returned
                if each.site.id in helpers
                and each.value not in (wrong, *self._handed_out)
                and (self._follows_text(each) or same_on_any_text)
                and not self.is_claimed(each, check)
                and (gap := check.distance(each, expected * wrong / right, main)) is not None
            }
            # Not one that is clearly more like some other result.
            others = [
                search.expected(each, ())
                for each in search.assignment.checks
                if isinstance(each, Number)
            ]
            gaps = {
                each: gap
                for each, gap in gaps.items()
                if not any(
                    (rival := check.distance(each, other * wrong / right, main)) is not None
                    and rival < gap - CLEARLY
                    for other in others
                )
            }
            if gaps:
                nearest = min(gaps, key=lambda each: gaps[each])
                self._handed_out.append(nearest.value)
                return Sighting(nearest, (mistake,), Origin.UNDECIDED, nearest.value)
        return None

    def is_followed(self, check: Check, mistakes: World = ()) -> bool:
        """Whether the very next table follows from this version, which settles that it was used."""
        following = self.followers(check)[:1]
        return any(isinstance(later, Table) and self._seen(later, mistakes) for later in following)

    def is_out_of_reach(self, check: Check, observation: Observation) -> bool:
        """Whether this is an earlier result, with no sign of the work that this check adds."""
        assignment = self.search.assignment
        earlier = list(takewhile(lambda each: each is not check, assignment.checks))
        claimants = self._claimants(observation).intersection(earlier)
        added = self._inputs(check).difference(*map(self._inputs, claimants))
        alongside = [
            other
            for other in (*assignment.checks, *assignment.bystanders)
            if other is not check and self._inputs(other) & added
        ]
        return bool(claimants and alongside) and not any(
            other in self.charged.values() or self._seen(other, ()) for other in alongside
        )

    def support(
        self, check: Check, mistakes: World, against: World | None, lenient: bool = False
    ) -> int:
        """How many later results follow from these mistakes, and not from those."""
        count = 0
        for later in self.followers(check):
            # The later result may have a mistake of its own. For a number that can fit by chance.
            flawed = against is not None and (isinstance(later, Table) or lenient)
            for own in [(), *((mistake,) for mistake in later.mistakes if flawed)]:
                if seen := self._seen(later, (*mistakes, *own)):
                    others = () if against is None else (against, (*against, *own))
                    rest = [each for world in others for each in self._seen(later, world)]
                    telling = [
                        each for each in seen if _identity(each) not in set(map(_identity, rest))
                    ]
                    count += any(
                        not ((mistakes or own) and self.is_claimed(each, later)) for each in telling
                    )
                    break
        return count

    def rivals(self, check: Check, right_is_present: bool) -> Iterator[Rival]:
        main = self.search.main
        inferred = [
            mistake
            for mistake in (check.infer(main) if check.infer else ())
            # A value that was charged as one mistake is no sign of another.
            if not (mistake.source and self._claimants(mistake.source) & {*self.charged.values()})
        ]
        named = [*check.mistakes, *inferred]
        found = list(self._named(check, [(mistake,) for mistake in named], Standing.NAMED))
        unsettled = not (
            right_is_present or any(rival.standing is Standing.NAMED for rival in found)
        )
        if unsettled and (not isinstance(check, Number) or self._has_unexplained_number()):
            pairs = [
                (one, other)
                for one, other in combinations(check.mistakes, 2)
                if not set(one.swaps) & set(other.swaps)
            ]
            found += self._named(check, list(pairs), Standing.NAMED, shared=False)
            used, checks = self._inputs(check), list(self.search.assignment.checks)
            earlier = {
                mistake: None
                for other in checks[: checks.index(check)]
                for mistake in other.mistakes
                if mistake.diagnosis
            }
            fresh = [
                (mistake,)
                for mistake in earlier
                if used & set(mistake.swaps) and mistake not in self.charged
            ]
            found += self._named(check, list(fresh), Standing.FROM_EARLIER_STEP, shared=False)
        yield from found
        if not any(rival.standing is Standing.NAMED and rival.support for rival in found):
            yield from self._own(check, right_is_present)

    def _has_unexplained_number(self) -> bool:
        return any(
            math.isfinite(value)
            and not value.is_integer()
            and not self.search.exact_results.intersection(places)
            and any(
                each.site.role != "passed" and each.path != "output" and not each.site.literal
                for each in places
            )
            for value, places in self.search.main.seen(float)
        )

    def _named(
        self, check: Check, options: list[World], standing: Standing, shared: bool = True
    ) -> Iterator[Rival]:
        for mistakes in options:
            for world in self.worlds(check):
                sighting = self.search.sight(check, (*world, *mistakes))
                if sighting and sighting.origin is not Origin.TYPED:
                    right = self.search.expected(check, world)
                    if sighting.observation in check.find(right, self.search.main):
                        continue  # on this text the mistake gives the right value
                    if _is_unbounded(right) and _is_unbounded(sighting.expected):
                        continue
                    claimed = self.is_claimed(sighting.observation, check)
                    if shared or (
                        not claimed
                        and sighting.origin is Origin.COMPUTED
                        and check.is_telling(sighting.expected)
                    ):
                        yield Rival(
                            mistakes,
                            sighting,
                            Standing.NAMED_BUT_SHARED if claimed else standing,
                            self.support(check, mistakes, ()),
                        )
                        break

    def _own(self, check: Check, right_is_present: bool) -> Iterator[Rival]:
        search = self.search
        world = max(
            (world for world in self.worlds(check) if not set(world) & set(self.repeats)), key=len
        )
        expected = search.expected(check, world)
        right = [each for each, _ in search.matches(check, world)]
        for mistake in check.as_own(
            search.main, search.work(check, world, search.main) or search.main.work
        ):
            observation = mistake.source
            if observation is None or observation in right or not self._follows_text(observation):
                continue
            claimed = self.is_claimed(observation, check)
            if claimed and (right_is_present or not isinstance(check, Table)):
                continue
            distance = check.distance(observation, expected, search.main)
            if distance is None and right_is_present and isinstance(check, Table) and check.whole:
                continue  # any table of probabilities "follows" from itself, taken as counts
            if distance is not None and (
                claimed or self._nearer_to_another(check, observation, distance)
            ):
                distance = None
            support = self.support(check, (mistake,), ())
            if support or distance is not None:
                standing = Standing.FOLLOWED_ONLY if distance is None else Standing.PLAUSIBLE
                yield Rival(
                    (mistake,),
                    Sighting(observation, world, Origin.COMPUTED, expected),
                    standing,
                    support,
                    distance or 0,
                )

    def _nearer_to_another(self, check: Check, observation: Observation, distance: float) -> bool:
        if not isinstance(observation.value, float):
            return False
        others = [
            other
            for other in self.search.assignment.checks
            if type(other) is type(check) and other is not check
        ]
        gaps = [
            other.distance(observation, self.search.expected(other, ()), self.search.main)
            for other in others
            if not self._seen(other, ())
        ]
        return any(gap is not None and gap < distance for gap in gaps)

    def _follows_text(self, observation: Observation) -> bool:
        """Nothing is carried from a value that is the same on the twin. An alphabet always is."""
        fixed = observation.site.literal or self.search.is_unchanged(observation)
        return not fixed or isinstance(observation.value, Symbols)

    def _seen(self, check: Check, mistakes: World) -> list[Observation]:
        """What shows that the student computed this value with these mistakes."""
        search, main = self.search, self.search.main
        return [
            each
            for world in self.worlds(check)
            for each, expected in search.matches(check, (*world, *mistakes))
            if check.is_telling(expected)
            and not (check.is_echo(each, main) or check.is_written_out(each, main))
            and not search.is_unchanged(each)
        ]

    def _inputs(self, check: Check) -> set[Any]:
        if check not in self._known_inputs:
            main = self.search.main
            named = tuple(mistake for mistake in self.charged if not mistake.source)
            works = (main.work, self.search.work(check, named, main) or main.work)
            self._known_inputs[check] = {
                key for work in works for key in work.depends_on(check.step, *check.args)
            }
        return self._known_inputs[check]


def _is_unbounded(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _identity(observation: Observation) -> Any:
    return (
        repr(observation.value) if isinstance(observation.value, float) else id(observation.value)
    )
