"""Task 1.7: which characters are for training and which for validation, rightly and wrongly."""

from collections.abc import Callable, Iterator
from itertools import product

from grader.checks import Mistake, Swaps, View
from grader.records.evidence import Grid, Observation, Sequence, String

from ..common.mistakes import part_of_counts
from ..common.steps import Bigrams

Split = tuple[slice, slice]


def split(length: int) -> Split:
    return _at(int(0.9 * length))


def fitted_part() -> str:
    return "train"


def _at(cut: int) -> Split:
    return slice(0, cut), slice(cut, None)


def _shifted(train_end: int, validation_start: int) -> Swaps:
    return {
        split: lambda length: (
            slice(0, int(0.9 * length) + train_end),
            slice(int(0.9 * length) + validation_start, None),
        )
    }


def _fraction(share: float) -> Callable[[int], Split]:
    return lambda length: _at(int(share * length))


# One character off either way, or the pairs split instead of the characters.
ONE_OFF = [_shifted(1, 1), _shifted(1, 0), _shifted(-1, -1), _shifted(0, -1)]

# Given the size of a training part and of the text: characters, pairs or lines were split, or the
# first part was held out.
_PIECES: list[Callable[[int, int], Split]] = [
    lambda size, _: _at(size),
    lambda size, _: (slice(0, size + 1), slice(size, None)),
    lambda size, _: (slice(0, size), slice(size + 1, None)),
    lambda size, length: _at(length - size)[::-1],
]

MISTAKES = [
    Mistake("validation_leak", {fitted_part: lambda: "all"}),
    Mistake("fit_on_validation", {fitted_part: lambda: "validation"}),
    *(Mistake("wrong_split", {split: _fraction(share)}) for share in (0.8, 0.95, 0.1)),
    Mistake("wrong_split", {split: lambda length: _at(int(0.1 * length))[::-1]}),
    Mistake("wrong_split", {split: lambda length: _at(length - int(0.9 * length))[::-1]}),
]


def other_splits(bigrams: Bigrams) -> Callable[[View], Iterator[Mistake]]:
    """Any other split shows in the length of its training part, or in its training counts."""

    def by_length(pieces: Callable[[int, int], Split]) -> Callable[[Observation, View], Swaps]:
        return lambda seen, _: {split: lambda length: pieces(_length(seen), length)}

    def by_counts(seen: Observation, view: View) -> Swaps | None:
        train = part_of_counts(seen, view, bigrams)
        whole = view.work(bigrams.pairs, "all")
        if train is None or train.sum() < whole.sum() / 2:
            return None
        return {
            (bigrams.pairs, "train"): lambda *_: train,
            (bigrams.pairs, "validation"): lambda *_: whole - train,
        }

    def infer(view: View) -> Iterator[Mistake]:
        total = len(view.work.text)
        lengths = {
            _length(places[0]): places[0]
            for kind in (Sequence, String)
            for _, places in view.seen(kind)
        }
        cuts = [
            size
            for size in lengths
            if total / 2 <= size < total - 100 and abs(size - 0.9 * total) > total / 2000
        ]
        for cut, pieces in product(cuts[:6], _PIECES):
            yield from Mistake.read_off("wrong_split", lengths[cut], view, by_length(pieces))
        usual = view.work(bigrams.pairs, "train")
        for _, places in view.seen(Grid):  # shuffled pairs
            train = part_of_counts(places[0], view, bigrams)
            if train is not None and (train - usual).abs().sum() > total / 1000:
                yield from Mistake.read_off("wrong_split", places[0], view, by_counts)

    return infer


def _length(observation: Observation) -> int:
    value = observation.value
    return len(value.content) if isinstance(value, String) else getattr(value, "length", 0)
