"""Looks for a check's value in the evidence, and asks the twin whether it was computed."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import combinations, product
from typing import Any

from grader.checks import Assignment, Check, Mistake, View, Work
from grader.records.evidence import Observation

World = tuple[Mistake, ...]  # the mistakes that a value is computed with
# What mistakes that cannot be made together raise, such as tables over two alphabets.
NO_VALUE = (ArithmeticError, LookupError, RuntimeError, ValueError)
MOST_FORMS = 2  # at once; a rarer mixture is still within drift
TWIN_SLACK = 4  # drift is larger on a short text


class Origin(IntEnum):
    TYPED = 0  # or in some other way not from the text
    UNDECIDED = 1
    COMPUTED = 2


@dataclass(frozen=True)
class Sighting:
    observation: Observation
    world: World
    origin: Origin
    expected: Any


@dataclass
class Search:
    assignment: Assignment
    main: View
    twins: list[View]  # the short one, then perhaps one at full length
    wants_full_twin: bool = False
    exact_results: set[Observation] = field(default_factory=set)  # these need no other explanation
    _found: dict[tuple[Check, World, View], list[tuple[Observation, Any]]] = field(
        default_factory=dict
    )

    def work(self, check: Check, world: World, view: View) -> Work | None:
        """The way of working with these mistakes, or None where it gives this check no value."""
        work = view.work
        try:
            for mistake in world:
                swaps = mistake.swaps if view is self.main else mistake.on_twin(view)
                if swaps is None:  # it was read off the main run, and this twin has nothing there
                    return None
                work = work.given(swaps)
            check.expected(work)
        except NO_VALUE:
            if not world:
                raise
            return None
        return work

    def expected(self, check: Check, world: World) -> Any:
        return check.expected(self.work(check, world, self.main) or self.main.work)

    def versions(
        self, check: Check, world: World, view: View, site: str | None = None
    ) -> Iterator[Any]:
        """The value in this world, then its other accepted forms if something may be one."""
        work = self.work(check, world, view)
        if work is None:
            return
        yield (exact := check.expected(work))
        near = check.may_be_other_form(exact, view)
        if near is not None and not any(
            each not in self.exact_results and site in (None, each.site.id) for each in near
        ):
            return
        used = work.depends_on(check.step, *check.args) - set(work.swaps)
        groups = [group for group in self.assignment.forms if used & set(group[0])]
        for size in range(1, 2 if world else MOST_FORMS + 1):
            for forms in (
                each for chosen in combinations(groups, size) for each in product(*chosen)
            ):
                with suppress(*NO_VALUE):
                    yield check.expected(work.given(ChainMap(*map(dict, forms))))

    def matches(
        self, check: Check, world: World, view: View | None = None
    ) -> list[tuple[Observation, Any]]:
        """The observations of the first form that was observed at full precision."""
        view = view or self.main
        if (check, world, view) not in self._found:
            found: list[tuple[Observation, Any]] = []
            for expected in self.versions(check, world, view):
                found += [(each, expected) for each in check.find(expected, view)]
                if any(
                    not check.is_echo(each, view) and not each.site.literal for each, _ in found
                ):
                    break
            self._found[check, world, view] = found
        return self._found[check, world, view]

    def sight(self, check: Check, world: World) -> Sighting | None:
        """The most convincing observation of the value. Typed only if all of them are."""
        best = None
        for expected in self.versions(check, world, self.main):
            found = [
                each
                for each in check.find(expected, self.main)
                if not check.is_echo(each, self.main)
            ]
            for observation in sorted(found, key=_prominence)[:40]:
                sighting = Sighting(
                    observation, world, self.origin(check, world, observation, expected), expected
                )
                if sighting.origin is Origin.COMPUTED:
                    return sighting
                if best is None or sighting.origin > best.origin:
                    best = sighting
        return best

    def sight_near(self, check: Check, world: World) -> Iterator[Sighting]:
        expected = self.expected(check, world)
        for observation in sorted(check.find_near(expected, self.main), key=_prominence):
            origin = Origin.TYPED if observation.site.literal else Origin.UNDECIDED
            for twin in self.twins:
                work = self.work(check, world, twin)
                near = check.find_near(check.expected(work), twin, TWIN_SLACK) if work else []
                if any(each.site.id == observation.site.id for each in near):
                    origin = Origin.COMPUTED
            yield Sighting(observation, world, origin, expected)

    def is_unchanged(self, observation: Observation) -> bool:
        there = self.twins[0].counterpart(observation)
        here = getattr(observation.value, "id", observation.value)
        return there is not None and getattr(there.value, "id", there.value) == here

    def origin(self, check: Check, world: World, observation: Observation, expected: Any) -> Origin:
        site = observation.site.id
        written_out = check.is_written_out(observation, self.main)
        for twin in self.twins:
            stale = [each.key for each in check.find(expected, twin) if each.site.id == site]
            fresh: list[tuple[str, int, str]] = []
            for version in self.versions(check, world, twin, site):
                fresh += [each.key for each in check.find(version, twin) if each.site.id == site]
                if fresh and (observation.key in fresh or observation.key not in stale):
                    break
            if observation.key in stale and observation.key in fresh:  # the same on both texts
                drawn = not isinstance(observation.value, float) and check.may_be_luck(expected)
                repeated = (
                    drawn
                    and not set(world) & set(check.mistakes)
                    and self.is_unchanged(observation)
                )
                return Origin.TYPED if written_out or repeated else Origin.COMPUTED
            if fresh and observation.key not in stale:
                return (
                    Origin.TYPED
                    if written_out and observation.path == "output"
                    else Origin.COMPUTED
                )
            if not self.work(check, world, twin):
                continue
            # Sizes written as literals can leave 0 or infinity unchanged on a short text.
            by_chance = isinstance(observation.value, float) and not check.is_telling(expected)
            if stale and (written_out or not by_chance or twin is not self.twins[0]):
                return Origin.TYPED
            if check.may_be_luck(expected) and twin.counterpart(observation):
                return Origin.TYPED
        hidden_literal = written_out and isinstance(expected, float) and check.is_telling(expected)
        return Origin.TYPED if hidden_literal else Origin.UNDECIDED


def _prominence(observation: Observation) -> tuple[bool, bool, bool, bool]:
    """Sorts first the observation that a student would recognise: their own top-level variable."""
    site = observation.site
    return (
        site.role in ("inner", "passed"),
        site.in_function,
        not observation.name,
        observation.path == "output",
    )
