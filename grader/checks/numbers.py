"""Checks of a single number, seen at full precision, rounded, or only in printed text."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.base import Check, Facts, Mistake, show_number
from grader.checks.view import View
from grader.checks.work import Swaps, Work
from grader.records.evidence import Observation, String
from grader.rubric.schema import Tolerances

DECIMALS = range(2, 8)
FLOAT32 = 1.2e-7
FORM_RANGE = 0.01  # no accepted form is further than this from the exact value
SHAPELESS = 0.6  # the gap of a number that has no size to compare: absent, zero or infinite
OTHER_KIND = 20  # the gap between a count and a share
FLOOD = 300  # a piece of output with more numbers than this presents none of them as a result
MANY_TURNS = 16  # a statement that gets this many values from one place is looping over data
NUMBER = re.compile(r"\d[\d.,]*")


@dataclass(frozen=True, eq=False)
class Number(Check):
    """An int is matched exactly, and a float to the rubric's relative tolerance."""

    sort = "number"
    supply_count = 1

    def find(self, expected: float, view: View) -> list[Observation]:
        def search() -> list[Observation]:
            if isinstance(expected, int):  # a counter passes through every whole number
                found = _numbers(view).matching(expected, 0)
                return [each for each in found if len(view.at_place_of(each)) < MANY_TURNS]
            tolerance = view.overrides.get(self.id, view.tolerances.number)
            return _numbers(view).matching(expected, tolerance)

        return view.keep((Number, repr(expected), view.overrides.get(self.id)), search)

    def find_near(self, expected: float, view: View, slack: float = 1) -> list[Observation]:
        if not self.is_distinctive(expected):
            return []
        found = _numbers(view).within(expected, slack * view.tolerances.drift)
        return [
            each
            for each in found
            if each.site.role != "passed" and not self.is_rounded_copy(each, view)
        ]

    def may_be_other_form(self, expected: float, view: View) -> list[Observation] | None:
        if not math.isfinite(expected) or expected == 0:
            return [] if expected >= 0 else None  # students handle an empty row in several ways
        near = _numbers(view).within(expected, FORM_RANGE)
        return [each for each in near if not self.is_rounded_copy(each, view)]

    def is_distinctive(self, expected: float) -> bool:
        return isinstance(expected, float) and math.isfinite(expected) and expected not in (0, 1)

    def is_rounded_copy(self, observation: Observation, view: View) -> bool:
        key = (_Numbers.is_rounded_copy, repr(observation.value), observation.from_output)
        return view.keep(key, lambda: _numbers(view).is_rounded_copy(observation))

    def is_written_out(self, observation: Observation, view: View) -> bool:
        value, lineage = _value(observation), view.lineage
        if observation.from_output:
            text = view.counterpart(replace(observation, value=view.printed[0][1].value))
            assert text and isinstance(text.value, String)
            written = " ".join(lineage.written_for(observation))
            return (
                lineage.is_literal(observation)
                or _numbers(view).is_flood(text.value.content)
                or (_is_fraction(value) and repr(value) in written)
            )
        # No computation lands on a literal to the last bit, or on a round number.
        return lineage.is_literal(observation) and not (
            _is_fraction(value) and self.is_reworked(observation, view)
        )

    def may_be_accused(self, observation: Observation, view: View) -> bool:
        value = _value(observation)
        if _is_fraction(value):
            return (_decimals(value) or DECIMALS.stop) > 2 or value > 10
        # Whole numbers and infinity have many innocent uses, such as a seed or a starting minimum.
        return observation.shown and abs(value) > 9 and view.lineage.is_literal(observation)

    def is_reworked(self, observation: Observation, view: View) -> bool:
        value = _value(observation)
        written = () if _decimals(value) else view.lineage.numbers_for(observation)
        return not _decimals(value) and not any(
            value in (each, np.float32(each)) for each in written
        )

    def as_own(self, view: View, work: Work, among: list[Observation]) -> Iterable[Mistake]:
        def read(observation: Observation, _: View) -> Swaps:
            return {self.key: lambda *_: _value(observation)}

        for each in among:
            if isinstance(each.value, float) and _is_fraction(each.value):
                yield from Mistake.read_off(None, each, view, read)

    def gap(self, attempt: Observation | set[str], expected: float, view: View) -> float | None:
        if isinstance(attempt, set):
            return SHAPELESS
        if not isinstance(value := attempt.value, float) or self.is_rounded_copy(attempt, view):
            return None
        if not (value and expected and math.isfinite(value + expected)):
            is_count = bool(value) and value.is_integer()
            fits = math.isfinite(value) if isinstance(expected, int) else not is_count
            return SHAPELESS if fits else None
        size = abs(math.log(abs(value / expected)))
        # A share in place of a count, or the reverse, is a worse fit than any other size.
        return size + OTHER_KIND * (isinstance(expected, int) == _is_fraction(value))

    def supplies(self, work: Work) -> list[dict[str, Any]]:
        return [{"kind": "number", "labels": [], "values": self.expected(work)}]

    def confuses(
        self, right: float, other: float, tolerances: Tolerances, own: float | None
    ) -> bool:
        return math.isclose(
            right, other, rel_tol=0 if isinstance(right, int) else own or tolerances.number
        )

    def describe(self, expected: float) -> str:
        return show_number(expected)

    def facts(self, observation: Observation | None, expected: float, view: View) -> Facts:
        if observation is None:
            return {}
        if not isinstance(yours := observation.value, float):
            return {}
        hidden_by_rounding = show_number(yours) == show_number(expected) and not self.find(
            expected, view
        )
        decimals = 7 if hidden_by_rounding else 4
        return {"yours": show_number(yours, decimals), "right": show_number(expected, decimals)}


def _value(observation: Observation) -> float:
    assert isinstance(observation.value, float)
    return observation.value


def _is_fraction(value: float) -> bool:
    return math.isfinite(value) and not value.is_integer()


def _decimals(value: float) -> int | None:
    """To how many decimals the value was rounded, if it was."""
    single = abs(value) < 1e30 and float(np.float32(value)) == value
    for decimals in DECIMALS:
        slack = FLOAT32 * abs(value) if single and decimals <= 4 and abs(value) < 100 else 1e-13
        if abs(value - round(value, decimals)) <= slack:
            return decimals
    return None


def _numbers(view: View) -> "_Numbers":
    return view.keep(_Numbers, lambda: _Numbers(view))


class _Numbers:
    """A run's numbers, indexed for searching."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.groups = view.seen(float)
        self.values = np.array([value for value, _ in self.groups])
        decimals = [_decimals(value) if _is_fraction(value) else None for value, _ in self.groups]
        self.rounding = np.array([0.5 * 10.0**-places if places else 0 for places in decimals])

    @cached_property
    def output(self) -> str:
        return "\n".join(text for text, _ in self.view.printed)

    def matching(self, expected: float, tolerance: float) -> list[Observation]:
        if math.isfinite(expected):
            rounding = self.rounding if isinstance(expected, float) else 0
            hits = np.abs(self.values - expected) <= tolerance * abs(expected) + rounding
        else:
            # Where the reference divides 0 by 0, careful code gets infinity instead.
            hits = ~np.isfinite(self.values) if math.isnan(expected) else self.values == expected
        return [*self._observations(hits), *self._printed(expected, tolerance)]

    def within(self, expected: float, share: float) -> list[Observation]:
        return self._observations(np.abs(self.values - expected) <= share * abs(expected))

    def is_rounded_copy(self, observation: Observation) -> bool:
        value = _value(observation)
        if not _is_fraction(value):
            return observation.from_output and any(
                not self.view.lineage.is_literal(each)
                for each in self._observations(self.values == value)
            )
        decimals = _decimals(value)
        if not decimals:
            return observation.from_output and bool(self.within(value, FLOAT32))
        half = 0.5 * 10.0**-decimals
        finer = (self.rounding < half / 2) & (np.abs(self.values - value) <= half * 1.001)
        return bool(finer.any()) or (observation.from_output and bool((self.values == value).any()))

    def _observations(self, hits: NDArray[np.bool_]) -> list[Observation]:
        return [each for at in np.flatnonzero(hits) for each in self.groups[at][1]]

    def _printed(self, expected: float, tolerance: float) -> Iterator[Observation]:
        """Its spellings in the output, for values that the probe did not see before formatting."""
        if isinstance(expected, int):
            spellings = {str(expected), f"{expected:,}"}
        else:
            spellings = {f"{expected:.{decimals}f}" for decimals in DECIMALS} - {"nan"}
        stems = {
            f"{expected * factor:.9f}"[:-6]
            for factor in (1 - tolerance, 1 + tolerance)
            if _is_fraction(float(expected))
        }
        tails = dict.fromkeys(
            spellings, r"(?:inity|inite)?(?![a-z])" if math.isinf(expected) else r"(?!\d|[.,]\d)"
        )
        for start, tail in (*sorted(tails.items()), *((stem, r"\d{5,}") for stem in sorted(stems))):
            if start not in self.output:
                continue
            pattern = re.compile(rf"{re.escape(start)}(?<![\w.,-]{re.escape(start)}){tail}")
            for text, observation in self.view.printed:
                for spelling in set(pattern.findall(text)):
                    value = expected if math.isinf(expected) else float(spelling.replace(",", ""))
                    if (
                        spelling == start
                        or math.isinf(value)
                        or abs(value / expected - 1) <= tolerance
                    ):
                        yield replace(observation, value=value, from_output=True)

    def is_flood(self, text: str) -> bool:
        """A flood of numbers counts as typed, whatever else it holds."""
        return self.view.keep((NUMBER, text), lambda: len(NUMBER.findall(text)) > FLOOD)
