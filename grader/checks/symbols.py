"""Checks of the text itself, its alphabet, and the maps between characters and ids."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from itertools import permutations, product
from typing import Any, ClassVar

from grader.checks.base import Check, Facts, Mistake
from grader.checks.view import View
from grader.checks.work import Swaps, Work
from grader.lineage.interpreter import READING_CALLS
from grader.records.evidence import Coding, Grid, Observation, Outline, Sequence, String, Symbols
from grader.rubric.schema import Tolerances

Labels = tuple[str, ...]
SHORTEST_TEXT = 1000
HEAD = 48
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
    sort = "text"
    supply_count = 1

    def find(self, expected: str, view: View) -> list[Observation]:
        strings = [
            each
            for value, places in view.seen(String)
            if value.content == expected
            for each in places
        ]
        lengths = [
            each
            for value, places in view.seen(float)
            for each in places
            if value == len(expected) and not view.lineage.is_literal(each)
        ]
        return [*strings, *lengths]

    def as_own(self, view: View, work: Work, among: list[Observation]) -> Iterable[Mistake]:
        for each, swaps in product(among, self.beside):

            def read(observation: Observation, _: View, swaps: Swaps = swaps) -> Swaps:
                return {**swaps, self.key: lambda *_: _content(observation)}

            if isinstance(each.value, String) and len(each.value.content) >= SHORTEST_TEXT:
                yield from Mistake.read_off(self.altered, each, view, read)

    def gap(self, attempt: Observation | set[str], expected: str, view: View) -> float | None:
        if isinstance(attempt, set):
            return 0 if any(name.startswith(READING_CALLS) for name in attempt) else None
        behind = view.lineage.behind(attempt)
        is_read = not attempt.shown and any(node.is_input for node in behind)
        # The less work since the file was read, the likelier.
        return len(behind) / 20 if is_read and isinstance(attempt.value, String | Outline) else None

    def supplies(self, work: Work) -> list[dict[str, Any]]:
        return [{"kind": "ids", "labels": [], "values": self.expected(work)}]

    def confuses(self, right: str, other: str, tolerances: Tolerances, own: float | None) -> bool:
        return right == other

    def describe(self, expected: str) -> str:
        return _described(expected)

    def facts(self, observation: Observation | None, expected: str, view: View) -> Facts:
        is_text = observation and isinstance(observation.value, String)
        return {"yours": _described(_content(observation))} if observation and is_text else {}


@dataclass(frozen=True, eq=False)
class Part(Check):
    """A stretch of the text, as characters or as ids. Its step gives the ids.

    As a bystander, it tells a result on one stretch from the same result on another.
    """

    _: KW_ONLY
    labels: Callable[[Work], Labels]

    sort = "text"
    supply_count = 3  # all of it, what comes first in each pair, and what comes second

    def find(self, expected: Any, view: View) -> list[Observation]:
        heads = [_pattern(expected[start : start + HEAD].tolist()) for start in range(3)]
        found = []
        for each in view.evidence.observations:
            if isinstance(value := each.value, Sequence):
                length, head = value.length, tuple(value.head)
            elif isinstance(value, String) and value.kind == "string":
                length, head = len(value.content), tuple(map(ord, value.content[: HEAD + 2]))
            else:
                continue
            if abs(length - len(expected)) <= 2 and len(head) > HEAD:
                found += [each] * any(_pattern(head[at : at + HEAD]) in heads for at in range(3))
        return found

    def is_written_out(self, observation: Observation, view: View) -> bool:
        return False

    def gap(self, attempt: Observation | set[str], expected: Any, view: View) -> float | None:
        if isinstance(attempt, set):
            return 1
        if attempt.is_data:
            return 0.5
        value = attempt.value
        if isinstance(value, float):
            return 2 if value.is_integer() and not attempt.path else None  # an item, for a slice
        is_flat = isinstance(value, Outline | Grid) and len(value.shape) == 1
        return 1.5 if is_flat and getattr(value, "type", "") != "dict" else None

    def supplies(self, work: Work) -> list[dict[str, Any]]:
        labels = work(self.labels)
        text = "".join(labels[at] for at in self.expected(work).tolist())
        return [
            {"kind": "ids", "labels": labels, "values": each}
            for each in (text, text[:-1], text[1:])
        ]


def _pattern(items: Iterable[int]) -> tuple[int, ...]:
    """Which items are equal, and so the same under any numbering."""
    first: dict[int, int] = {}
    return tuple(first.setdefault(item, len(first)) for item in items)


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
    sort = "tokens"
    supply_count = 2  # the tokens, and how many they are

    def find(self, expected: Labels, view: View) -> list[Observation]:
        found = [
            each
            for value, places in view.seen(Symbols)
            if _covers(value.tokens, expected) and not _repeats(value)
            for each in places
        ]
        counts = [
            each for value, places in view.seen(float) if value == len(expected) for each in places
        ]
        # As from `nunique`, where the characters themselves are never held.
        return found or [
            each
            for each in counts
            if not view.lineage.is_literal(each) and each.site.role != "passed"
        ]

    def is_written_out(self, observation: Observation, view: View) -> bool:
        return False

    def as_own(self, view: View, work: Work, among: list[Observation]) -> Iterable[Mistake]:
        def read(observation: Observation, _: View) -> Swaps:
            return {self.key: lambda *_: tuple(sorted(set(_tokens(observation))))}

        for each in among:
            if _tokens(each) and len(set(_tokens(each)) ^ set(self.expected(work))) <= 4:
                yield from Mistake.read_off(None, each, view, read)

    def gap(self, attempt: Observation | set[str], expected: Labels, view: View) -> float | None:
        collects = {"set", "unique", "Counter", "fromkeys", "NotIn"}
        if isinstance(attempt, set):
            return 0 if attempt & collects else None
        tokens = _tokens(attempt)
        if isinstance(value := attempt.value, String) and value.kind == "string":
            # A list of characters with some of them twice.
            tokens = tuple(value.content) if len(value.content) < 1.5 * len(expected) else ()
        if tokens:
            return len(set(tokens) ^ set(expected)) / len(expected)
        is_data = isinstance(value, Outline | Sequence) and getattr(value, "shape", ()) != (1,)
        return 1 if is_data and view.lineage.calls(attempt) & collects else None

    def supplies(self, work: Work) -> list[dict[str, Any]]:
        labels = self.expected(work)
        return [
            {"kind": "tokens", "labels": labels, "direction": "list"},
            {"kind": "number", "labels": [], "values": len(labels)},
        ]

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

    sort = "tokens"
    supply_count = 2

    def find(self, expected: Labels, view: View) -> list[Observation]:
        tables = [places[0] for grid, places in view.seen(Grid) if len(grid.shape) == 2]
        maps = [
            (value, places)
            for value, places in view.seen(Symbols)
            if value.ids
            and (
                _covers(value.tokens, expected)
                or (_repeats(value) and not view.lineage.derives(places[0], *tables))
            )
        ]
        codings = view.seen(Coding)
        decoders = [_ids_of(value) for value, _ in maps if value.direction == "to_token"]
        orders = [_ids_of(value) for value, _ in maps]
        encoders = [_ids_of(value) for value, _ in maps if value.direction == "to_id"]
        if encoders and decoders and not any(order in encoders for order in decoders):
            return []  # the student's own inverse is wrong, though their list would have served
        found = []
        for order in orders:
            if len(set(order.values())) < max(
                len(order), len([each for each in expected if not is_special(each)])
            ):
                continue
            agreeing = [(value, places) for value, places in maps if _ids_of(value) == order]
            forward = [places[0] for value, places in agreeing if value.direction == "to_id"]
            forward += _calls(codings, "to_id", order) or _encoded_text(view, order)
            forward = forward or [
                each for _, places in agreeing for each in places if view.lineage.is_searched(each)
            ]
            back = any(value.direction != "to_id" for value, _ in agreeing) or _calls(
                codings, "to_token", order
            )
            if forward and back:
                found += forward
        return found or _round_trips(codings)

    def is_written_out(self, observation: Observation, view: View) -> bool:
        return False

    def gap(self, attempt: Observation | set[str], expected: Labels, view: View) -> float | None:
        if isinstance(attempt, set):
            return 1
        if isinstance(value := attempt.value, Symbols) and value.direction.startswith("to_"):
            in_order = value.tokens == tuple(sorted(value.tokens)) and not _repeats(value)
            return 0.5 * (in_order and len(set(value.ids or ())) == len(expected))
        return 1 if isinstance(value, Outline) and value.type == "dict" else None

    def facts(self, observation: Observation | None, expected: Labels, view: View) -> Facts:
        return {"remark": "not_inverse"} if observation and _tokens(observation) else {}

    def supplies(self, work: Work) -> list[dict[str, Any]]:
        labels = self.expected(work)
        return [
            {"kind": "tokens", "labels": labels, "direction": way} for way in ("to_id", "to_token")
        ]


def _ids_of(symbols: Symbols) -> dict[str, int]:
    return dict(zip(symbols.tokens, symbols.ids or (), strict=False))


def _repeats(symbols: Symbols) -> bool:
    return len(set(symbols.tokens)) < len(symbols.tokens)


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
