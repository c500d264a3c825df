"""Checks of a single number, seen at full precision, rounded, or only in printed text."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from grader.checks.base import Check, Facts, Mistake, show_number
from grader.checks.view import View
from grader.checks.work import Swaps, Work
from grader.records.evidence import Observation, Site
from grader.rubric.schema import Tolerances

DECIMALS = range(2, 8)
FLOAT32 = 1.2e-7
FORM_RANGE = 0.01  # no accepted form is further than this from the exact value
PLAUSIBLE = 0.25
FLOOD = 300  # a piece of output with more numbers than this presents none of them as a result
MANY_TURNS = 16  # a statement that gets this many values from one place is looping over data
# A line that counts something, or is left open and may go on to.
COUNTING = re.compile(
    r"^\s*(for|while)\b|(sum|len|nonzero)\(|\.(count|total|size|shape|numel|nnz)\b"
    r"|== ?0|not in|[(\[]\s*$"
)
NUMBER = re.compile(r"\d[\d.,]*")


@dataclass(frozen=True, eq=False)
class Number(Check):
    """An int is matched exactly, and a float to the rubric's relative tolerance."""

    def find(self, expected: float, view: View) -> list[Observation]:
        def search() -> list[Observation]:
            if isinstance(expected, int):  # a counter passes through every whole number
                found = _numbers(view).matching(expected, 0)
                return [each for each in found if not _is_one_of_many(each, view)]
            tolerance = view.overrides.get(self.id, view.tolerances.number)
            return _numbers(view).matching(expected, tolerance)

        return view.keep((Number, repr(expected), view.overrides.get(self.id)), search)

    def find_near(self, expected: float, view: View, slack: float = 1) -> list[Observation]:
        if not self.is_telling(expected):
            return []
        found = _numbers(view).within(expected, slack * view.tolerances.drift)
        return [
            each for each in found if each.site.role != "passed" and not self.is_echo(each, view)
        ]

    def find_reworked(self, expected: float, view: View) -> list[Observation]:
        return [
            each
            for each in self.find_near(expected, view)
            if _value(each) not in view.evidence.literals and not _decimals(_value(each))
        ]

    def may_be_other_form(self, expected: float, view: View) -> list[Observation] | None:
        if not math.isfinite(expected) or expected == 0:
            return [] if expected >= 0 else None  # students handle an empty row in several ways
        near = _numbers(view).within(expected, FORM_RANGE)
        return [each for each in near if not self.is_echo(each, view)]

    def is_telling(self, expected: float) -> bool:
        return isinstance(expected, float) and math.isfinite(expected)

    def may_be_luck(self, expected: float) -> bool:
        return isinstance(expected, int) and abs(expected) < 100  # as small as a token's id

    def is_echo(self, observation: Observation, view: View) -> bool:
        key = (_Numbers.is_echo, repr(observation.value), observation.path == "output")
        return view.keep(key, lambda: _numbers(view).is_echo(observation))

    def is_written_out(self, observation: Observation, view: View) -> bool:
        value = _value(observation)
        if not _is_fraction(value):
            return observation.site.literal or (value == 0 and self._is_stray(observation, view))
        if (
            observation.site.literal
            and "log" not in view.source_line(observation.site.cell, observation.site.line)
            and _decimals(value)
        ):
            return True
        # No computation lands on a literal to the last bit, unless the literal was copied from it.
        in_code = any(
            value in (literal, np.float32(literal))
            for literal in view.evidence.literals
            if abs(literal - value) < 1e-3
        )
        copied = value in view.evidence.targets and not (
            observation.site.literal or _decimals(value)
        )
        return in_code and not copied

    def _is_stray(self, zero: Observation, view: View) -> bool:
        """Every notebook is full of zeros, such as a first id."""
        site = zero.site
        if self.expected(view.work) == 0:
            return not (zero.shown or site.role == "bound")
        # It can only be carried from a mistake, and must show that it was counted.
        among_data = zero.path == "output" or (zero.shown and re.search(r"\[\d+\]", zero.path))
        counted = COUNTING.search(view.source_line(site.cell, site.line))
        return bool(among_data or not counted or site.role in ("inner", "passed"))

    def may_be_accused(self, observation: Observation, view: View) -> bool:
        value = _value(observation)
        if _is_fraction(value):
            return (_decimals(value) or DECIMALS.stop) > 2 or value > 10
        # Whole numbers and infinity have many innocent uses, such as a seed or a starting minimum.
        if observation.path == "output" and math.isinf(value):
            line = view.source_line(observation.site.cell, observation.site.line)
            return observation.site.literal and bool(re.search(r"[:=]\W*inf", line))
        return observation.site.literal and observation.shown and abs(value) > 9

    def as_own(self, view: View, work: Work) -> Iterable[Mistake]:
        def read(observation: Observation, _: View) -> Swaps:
            return {self.key: lambda *_: _value(observation)}

        right = self.expected(work)
        for value, places in view.seen(float)[-300:]:
            results = [
                each for each in places if each.site.role != "passed" and not each.site.literal
            ]
            if (
                results
                and value
                and not self.is_echo(results[0], view)
                and isinstance(right, int) != _is_fraction(value)
            ):
                yield from Mistake.read_off(None, results[0], view, read)

    def distance(self, observation: Observation, expected: float, view: View) -> float | None:
        passing = observation.site.in_loop or _is_one_of_many(observation, view)
        if passing or not (expected and math.isfinite(expected)):
            return None
        gap = abs(_value(observation) / expected - 1)
        return gap if gap < (PLAUSIBLE if self.is_telling(expected) else PLAUSIBLE / 5) else None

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
        yours = _value(observation)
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


def _is_one_of_many(observation: Observation, view: View) -> bool:
    def place(each: Observation) -> tuple[str, str, int, int]:
        return each.site.id, each.path, each.cell, each.line

    turns = view.keep(_is_one_of_many, lambda: Counter(map(place, view.evidence.observations)))
    return turns[place(observation)] >= MANY_TURNS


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

    def is_echo(self, observation: Observation) -> bool:
        value = _value(observation)
        if not _is_fraction(value):
            return observation.path == "output" and any(
                not each.site.literal for each in self._observations(self.values == value)
            )
        decimals = _decimals(value)
        if not decimals:
            return observation.path == "output" and bool(self.within(value, FLOAT32))
        half = 0.5 * 10.0**-decimals
        finer = (self.rounding < half / 2) & (np.abs(self.values - value) <= half * 1.001)
        return bool(finer.any()) or (
            observation.path == "output" and bool((self.values == value).any())
        )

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
                        yield replace(observation, site=self._site(text, observation), value=value)

    def _site(self, text: str, observation: Observation) -> Site:
        """A flood of numbers counts as typed, whatever else it holds."""
        flood = self.view.keep(observation, lambda: len(NUMBER.findall(text)) > FLOOD)
        return observation.site.model_copy(update={"literal": True}) if flood else observation.site
