"""Checks of the text itself, its alphabet, and the maps between characters and ids."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from itertools import permutations
from typing import ClassVar

from grader.checks.base import Check, Facts, Mistake
from grader.checks.view import View
from grader.checks.work import Swaps, Work
from grader.records.evidence import Coding, Observation, Sequence, String, Symbols
from grader.rubric.schema import Tolerances

Labels = tuple[str, ...]
SHORTEST_TEXT = 1000
ENOUGH_CODED = 3  # distinct characters


def is_special(label: str) -> bool:
    """A label such as `<start>` stands for a token that students may spell as they like."""
    return len(label) > 1 and label.startswith("<") and label.endswith(">")


def namings(tokens: Iterable[str], labels: Labels) -> Iterator[dict[str, str]]:
    """Each way to read the student's tokens as these labels. None, if some are strangers."""
    known = {token: token for token in tokens}
    strangers = [token for token in known if token not in labels]
    free = [label for label in labels if is_special(label) and label not in known]
    for chosen in permutations(free, len(strangers)):
        yield known | dict(zip(strangers, chosen, strict=True))


def _covers(tokens: Iterable[str], labels: Labels) -> bool:
    tokens = set(tokens)
    return any(namings(tokens, labels)) and all(
        label in tokens or is_special(label) for label in labels
    )


@dataclass(frozen=True, eq=False)
class Text(Check):
    _: KW_ONLY
    # The diagnosis of any other long string that the student went on with, and its further swaps.
    altered: str | None = None
    beside: tuple[Swaps, ...] = ({},)

    implied: ClassVar[bool] = True

    def find(self, expected: str, view: View) -> list[Observation]:
        strings = [
            each
            for value, places in view.seen(String)
            if value.content == expected
            for each in places
        ]
        lengths = [
            each for value, places in view.seen(float) if value == len(expected) for each in places
        ]
        return [*strings, *lengths]

    def as_own(self, view: View, work: Work) -> Iterable[Mistake]:
        for value, places in view.seen(String):
            if value.kind == "string" and len(value.content) >= SHORTEST_TEXT:
                for swaps in self.beside:

                    def read(observation: Observation, _: View, swaps: Swaps = swaps) -> Swaps:
                        return {**swaps, self.key: lambda *_: _content(observation)}

                    yield from Mistake.read_off(self.altered, places[0], view, read)

    def confuses(self, right: str, other: str, tolerances: Tolerances, own: float | None) -> bool:
        return right == other

    def describe(self, expected: str) -> str:
        return _described(expected)

    def facts(self, observation: Observation | None, expected: str, view: View) -> Facts:
        is_text = observation and isinstance(observation.value, String)
        return {"yours": _described(_content(observation))} if observation and is_text else {}


@lru_cache(maxsize=4)
def _described(text: str) -> str:
    return f"{len(text):,} characters, {len(set(text))} distinct"


def _content(observation: Observation) -> str:
    assert isinstance(observation.value, String)
    return observation.value.content


@dataclass(frozen=True, eq=False)
class Vocabulary(Check):
    """The distinct tokens, in any order and any container."""

    implied: ClassVar[bool] = True

    def find(self, expected: Labels, view: View) -> list[Observation]:
        found = [
            each
            for value, places in view.seen(Symbols)
            if _covers(value.tokens, expected)
            for each in places
        ]
        counts = [
            each for value, places in view.seen(float) if value == len(expected) for each in places
        ]
        return found + [
            each for each in counts if "unique" in view.source_line(each.site.cell, each.site.line)
        ]

    def is_written_out(self, observation: Observation, view: View) -> bool:
        return observation.site.literal and isinstance(observation.value, float)

    def as_own(self, view: View, work: Work) -> Iterable[Mistake]:
        def read(observation: Observation, _: View) -> Swaps:
            return {self.key: lambda *_: tuple(sorted(_tokens(observation)))}

        distinct = {frozenset(value.tokens): places[0] for value, places in view.seen(Symbols)}
        for tokens, place in list(distinct.items())[-8:]:
            if len(tokens ^ set(self.expected(work))) <= 4:
                yield from Mistake.read_off(None, place, view, read)

    def distance(self, observation: Observation, expected: Labels, view: View) -> float | None:
        return len(set(_tokens(observation)) ^ set(expected)) / len(expected)

    def describe(self, expected: Labels) -> str:
        return f"{len(expected)} tokens"

    def facts(self, observation: Observation | None, expected: Labels, view: View) -> Facts:
        tokens = _tokens(observation) if observation else ()
        return {"yours": self.describe(tokens)} if tokens else {}


def _tokens(observation: Observation) -> Labels:
    return observation.value.tokens if isinstance(observation.value, Symbols) else ()


@dataclass(frozen=True, eq=False)
class Codec(Check):
    """A way from tokens to ids and a way back, as containers or as calls, that agree."""

    def find(self, expected: Labels, view: View) -> list[Observation]:
        maps = [
            (value, places)
            for value, places in view.seen(Symbols)
            if value.ids and _covers(value.tokens, expected)
        ]
        codings = view.seen(Coding)
        decoders = [_ids_of(value) for value, _ in maps if value.direction == "to_token"]
        orders = [_ids_of(value) for value, _ in maps]
        encoders = [_ids_of(value) for value, _ in maps if value.direction == "to_id"]
        if encoders and decoders and not any(order in encoders for order in decoders):
            return []  # the student's own inverse is wrong, though their list would have served
        found = []
        for order in orders:
            if len(set(order.values())) < len(order):
                continue
            agreeing = [(value, places) for value, places in maps if _ids_of(value) == order]
            forward = [places[0] for value, places in agreeing if value.direction == "to_id"]
            forward += _calls(codings, "to_id", order) or _encoded_text(view, order)
            forward = forward or [
                each for _, places in agreeing for each in places if _is_searched(each, view)
            ]
            back = any(value.direction != "to_id" for value, _ in agreeing) or _calls(
                codings, "to_token", order
            )
            if forward and back:
                found += forward
        return found or _round_trips(codings)

    def is_written_out(self, observation: Observation, view: View) -> bool:
        return False


def _ids_of(symbols: Symbols) -> dict[str, int]:
    return dict(zip(symbols.tokens, symbols.ids or (), strict=False))


def _is_searched(tokens: Observation, view: View) -> bool:
    """A list that the code searches is itself the way to ids."""
    name = re.escape(re.split(r"\W", tokens.name)[-1])
    return bool(name and re.search(rf"^[^#\n]*\b{name}\.(index|find|get_loc)\b", view.source, re.M))


def _calls(
    codings: list[tuple[Coding, list[Observation]]], direction: str, order: dict[str, int]
) -> list[Observation]:
    agreeing = [
        (value, places)
        for value, places in codings
        if value.direction == direction and tuple(map(order.get, value.text)) == value.ids
    ]
    enough = len({char for value, _ in agreeing for char in value.text}) >= ENOUGH_CODED
    return [places[0] for _, places in agreeing] if enough else []


def _encoded_text(view: View, order: dict[str, int]) -> list[Observation]:
    """The text as ids shows a way to ids, however it was written."""
    starts = [
        value.content[:200] for value, _ in view.seen(String) if len(value.content) >= SHORTEST_TEXT
    ]
    heads = [tuple(map(order.get, start)) for start in (view.work.text[:200], *starts)]
    return [
        places[0]
        for value, places in view.seen(Sequence)
        if value.head and any(head[: len(value.head)] == value.head for head in heads)
    ]


def _round_trips(codings: list[tuple[Coding, list[Observation]]]) -> list[Observation]:
    decoded = {(value.text, value.ids) for value, _ in codings if value.direction == "to_token"}
    return [
        places[0]
        for value, places in codings
        if value.direction == "to_id"
        and (value.text, value.ids) in decoded
        and len(set(value.text)) >= ENOUGH_CODED
    ]
