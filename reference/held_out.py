"""Task 1.7: which characters are for training and which for validation, rightly and wrongly."""

from collections.abc import Callable, Iterator

from grader.checks import Mistake, Swaps, View
from grader.run.evidence import Observation, Sequence, String

Split = tuple[slice, slice]


def split(length: int) -> Split:
    return _at(int(0.9 * length))


def fitted_for_validation() -> str:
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

MISTAKES = [
    Mistake("validation_leak", {fitted_for_validation: lambda: "all"}),
    Mistake("fit_on_validation", {fitted_for_validation: lambda: "validation"}),
    *(Mistake("wrong_split", {split: _fraction(share)}) for share in (0.8, 0.95, 0.1)),
    Mistake("wrong_split", {split: lambda length: _at(int(0.1 * length))[::-1]}),
    Mistake("wrong_split", {split: lambda length: _at(length - int(0.9 * length))[::-1]}),
]


def other_splits(view: View) -> Iterator[Mistake]:
    """A split anywhere else shows in the lengths of the two pieces."""
    total = len(view.work.text)
    lengths = {
        _length(places[0]): places[0]
        for kind in (Sequence, String)
        for _, places in view.seen(kind)
    }
    cuts = [
        length
        for length in lengths
        if total / 2 <= length < total - 100 and abs(length - 0.9 * total) > total / 2000
    ]
    for cut in cuts[:6]:
        for extra, first_held_out in ((0, False), (1, False), (0, True)):

            def read(
                observation: Observation,
                _: View,
                extra: int = extra,
                flipped: bool = first_held_out,
            ) -> Swaps:
                size = _length(observation)
                if flipped:
                    return {split: lambda length: _at(length - size)[::-1]}
                return {split: lambda _: (slice(0, size + extra), slice(size, None))}

            yield from Mistake.read_off("wrong_split", lengths[cut], view, read)


def _length(observation: Observation) -> int:
    value = observation.value
    return len(value.content) if isinstance(value, String) else getattr(value, "length", 0)
