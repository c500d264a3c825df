"""Looks for a check's value in the evidence, and asks the twin whether it was computed."""

import math
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import combinations, product
from typing import Any

from grader.checks import Assignment, Check, Mistake, View, Work
from grader.records.evidence import Observation

Mistakes = tuple[Mistake, ...]  # those that a value is computed with
# What mistakes that cannot be made together raise, such as tables over two alphabets.
NO_VALUE = (ArithmeticError, LookupError, RuntimeError, ValueError)
MOST_FORMS = 2  # at once; a rarer mixture is still within drift
TWIN_SLACK = 4  # drift is larger on a short text


class Origin(IntEnum):
    TYPED = 0
    UNFOLLOWING = 1  # it changes with the text, but not as it should
    UNDECIDED = 2
    COMPUTED = 3


@dataclass(frozen=True)
class Candidate:
    observation: Observation
    mistakes: Mistakes
    origin: Origin
    expected: Any


@dataclass(frozen=True, eq=False)
class Search:
    assignment: Assignment
    main: View
    twins: tuple[View, ...] = ()  # the short one, then perhaps one at full length
    other: View | None = None  # a run on another text, to tell what does not change with it

    @cached_property
    def everything(self) -> list[Check]:
        return [*self.assignment.checks, *self.assignment.bystanders]

    def work(self, check: Check, mistakes: Mistakes, view: View | None = None) -> Work | None:
        """The way of working with these mistakes, or None where it gives this check no value."""
        work = (view := view or self.main).work
        try:
            for mistake in mistakes:
                swaps = mistake.swaps if view is self.main else mistake.on_twin(view)
                if swaps is None:  # it was read off the main run, and this twin has nothing there
                    return None
                work = work.given(swaps)
            check.expected(work)
        except NO_VALUE:
            if not mistakes:
                raise
            return None
        return work

    def expected(self, check: Check, mistakes: Mistakes = ()) -> Any:
        return check.expected(self.work(check, mistakes) or self.main.work)

    def matches(self, check: Check, mistakes: Mistakes = ()) -> list[tuple[Observation, Any]]:
        """The observations of each accepted form, up to the first that was seen in full."""

        def find() -> Iterator[tuple[Observation, Any]]:
            for expected in self._forms(check, mistakes, self.main):
                found = check.find(expected, self.main)
                yield from ((each, expected) for each in found)
                if any(self._is_in_full(check, each, expected) for each in found):
                    return

        return self.main.keep((Search, check, mistakes), lambda: list(find()))

    def _is_in_full(self, check: Check, seen: Observation, expected: Any) -> bool:
        is_exact = not check.is_distinctive(expected) or check.is_reworked(seen, self.main)
        return check.sort == "number" and is_exact and self.is_original(check, seen)

    def is_original(self, check: Check, observation: Observation) -> bool:
        view = self.main
        return not (
            check.is_rounded_copy(observation, view) or check.is_written_out(observation, view)
        )

    def candidates(self, check: Check, mistakes: Mistakes) -> Iterator[Candidate]:
        """Those that a student would recognise come first."""
        found = [
            each
            for each in self.matches(check, mistakes)
            if not check.is_rounded_copy(each[0], self.main)
        ]
        for each, expected in sorted(found, key=lambda each: prominence(each[0]))[:60]:
            yield Candidate(each, mistakes, self._origin(check, mistakes, each, expected), expected)

    def near(self, check: Check, mistakes: Mistakes) -> Iterator[Candidate]:
        expected = self.expected(check, mistakes)
        for each in sorted(check.find_near(expected, self.main), key=prominence):
            if self.main.lineage.is_literal(each) or self.is_unchanged(each):
                origin = Origin.TYPED
            elif not self.twins or any(
                self._is_near(check, mistakes, each, twin) for twin in self.twins
            ):
                origin = Origin.COMPUTED
            else:
                origin = Origin.UNDECIDED
            yield Candidate(each, mistakes, origin, expected)

    def is_unchanged(self, observation: Observation) -> bool:
        there = self.other.counterpart(observation) if self.other else None
        return there is not None and there.identity == observation.identity

    def is_constant(self, number: Observation) -> bool:
        """Unchanged but for rounding, as a mean over any text of one constant is."""
        here, there = number.value, self.other and self.other.counterpart(number)
        value = there and there.value
        return (
            isinstance(here, float)
            and isinstance(value, float)
            and math.isclose(here, value, rel_tol=1e-5)
        )

    def follows_text(self, check: Check, mistakes: Mistakes = ()) -> bool:
        """Whether the value is another one on another text."""
        here, work = (
            self.expected(check, mistakes),
            self.other and self.work(check, mistakes, self.other),
        )
        if work and isinstance(here, int | float):
            return f"{here:.9g}" != f"{check.expected(work):.9g}"
        return check.sort != "tokens"

    def _forms(
        self, check: Check, mistakes: Mistakes, view: View, at: Observation | None = None
    ) -> Iterator[Any]:
        """The value with these mistakes, then its other accepted forms if something may be one."""
        if (work := self.work(check, mistakes, view)) is None:
            return
        yield (exact := check.expected(work))
        near = check.may_be_other_form(exact, view)
        if near is not None and not any(
            each.site is at.site or each.site.id == at.site.id
            if at
            else each not in self._exact_results
            for each in near
        ):
            return
        used = work.depends_on(check.step, *check.args) - set(work.swaps)
        groups = [group for group in self.assignment.forms if used & set(group[0])]
        for size in range(1, 2 if mistakes else MOST_FORMS + 1):
            for forms in (
                each for chosen in combinations(groups, size) for each in product(*chosen)
            ):
                with suppress(*NO_VALUE):
                    yield check.expected(work.given(ChainMap(*map(dict, forms))))

    @cached_property
    def _exact_results(self) -> set[Observation]:
        """These need no other form to explain them."""
        numbers = [check for check in self.everything if check.sort == "number"]
        return {each for check in numbers for each in check.find(self.expected(check), self.main)}

    def _is_near(
        self, check: Check, mistakes: Mistakes, observation: Observation, twin: View
    ) -> bool:
        work = self.work(check, mistakes, twin)
        near = check.find_near(check.expected(work), twin, TWIN_SLACK) if work else []
        return any(each.place == observation.place for each in near)

    def _origin(self, check: Check, mistakes: Mistakes, seen: Observation, expected: Any) -> Origin:
        written_out = check.is_written_out(seen, self.main)
        if check.shows_a_table or not self.twins:
            repeated = check.shows_a_table and not mistakes and self.is_unchanged(seen)
            return Origin.TYPED if written_out or repeated else Origin.COMPUTED

        def turns(value: Any, twin: View) -> set[int]:
            return {each.turn for each in check.find(value, twin) if each.place == seen.place}

        for twin in self.twins:
            stale = seen.turn in turns(expected, twin)
            for form in self._forms(check, mistakes, twin, seen):
                if fresh := turns(form, twin):
                    if stale and seen.turn not in fresh:
                        continue
                    is_printout = written_out and (stale or seen.from_output)
                    # The same on any text, it is computed only if it is no rounding.
                    is_printout |= (
                        stale
                        and check.sort == "number"
                        and check.is_distinctive(form)
                        and not check.is_reworked(seen, self.main)
                    )
                    return Origin.TYPED if is_printout else Origin.COMPUTED
            if stale and self.work(check, mistakes, twin):
                return Origin.TYPED
        if self.main.lineage.is_literal(seen) or (
            written_out and seen.from_output and check.is_distinctive(expected)
        ):
            return Origin.TYPED
        full = self.twins[-1]
        if len(self.twins) > 1 and self.work(check, mistakes, full) and full.counterpart(seen):
            return (
                Origin.COMPUTED
                if self._is_near(check, mistakes, seen, full)
                else Origin.UNFOLLOWING
            )
        return Origin.UNDECIDED


def prominence(observation: Observation) -> tuple[bool, bool, bool, bool]:
    """Sorts first the observation that a student would recognise: their own top-level variable."""
    site = observation.site
    return (
        site.role in ("inner", "passed"),
        site.in_function,
        not observation.name,
        observation.from_output,
    )
