"""Evaluates a reference's functions on a text, with some of them swapped for other versions."""

from collections import deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
# By function, or by (function, *arguments) to swap one value alone.
Swaps = Mapping[Any, Callable[..., Any]]
Used = dict[Hashable, Any]  # the version of everything that a value was made from
Calls = set[tuple[Any, ...]]  # the steps that it asked for itself, as (step, *args)
# For each call: by the keys that it depended on, then by their versions, its values so far.
Memo = dict[Hashable, dict[tuple[Hashable, ...], dict[tuple[Any, ...], tuple[Used, Any, Calls]]]]
LARGE = 200_000  # bytes
LARGE_KEPT = 4


@dataclass(frozen=True, eq=False)
class Own:
    """A version taken from one student's evidence. What follows from it is not kept for others."""

    version: Callable[..., Any]

    def __call__(self, *args: Any) -> Any:
        return self.version(*args)


@dataclass(frozen=True, eq=False)
class Work:
    """One way of doing the assignment on one text."""

    text: str
    swaps: Swaps = field(default_factory=dict)
    _shared: Memo = field(default_factory=dict)
    _own: Memo = field(default_factory=dict)
    # How to forget each of the large values in `_own`, the oldest first.
    _large: deque[Callable[[], object]] = field(default_factory=deque)
    _used: Used = field(default_factory=dict)
    _calls: Calls = field(default_factory=set)

    def __call__(self, step: Callable[..., T], *args: Hashable) -> T:
        """`step(work, *args)`, computed once for each version of what it depends on."""
        used, value, _ = self._evaluate(step, args)
        self._calls.add((step, *args))
        self._used.update(used)
        return value  # type: ignore[no-any-return]

    def use(self, function: F) -> F:
        """The version of a plain function that this way of working has."""
        self._used[function] = version = self.swaps.get(function)
        return version or function  # type: ignore[return-value]

    def given(self, swaps: Swaps) -> "Work":
        return Work(self.text, {**self.swaps, **swaps}, self._shared, self._own, self._large)

    def for_one_student(self) -> "Work":
        return Work(self.text, self.swaps, self._shared)

    @property
    def alphabet_size(self) -> int:
        return self(_alphabet_size)

    def depends_on(self, step: Callable[..., Any], *args: Hashable) -> set[Hashable]:
        """Every key of `Swaps` that would change this value."""
        return set(self._evaluate(step, args)[0])

    def inputs_of(self, step: Callable[..., Any], *args: Hashable) -> Calls:
        return self._evaluate(step, args)[2]

    def _evaluate(
        self, step: Callable[..., Any], args: tuple[Hashable, ...]
    ) -> tuple[Used, Any, Calls]:
        call = (step, *args)
        for memo in (self._shared, self._own):
            for keys, values in memo.get(call, {}).items():
                if known := values.get(tuple(map(self.swaps.get, keys))):
                    return known
        inner = self.given({})
        inner._used[call] = self.swaps.get(call)
        value = (self.swaps.get(call) or inner.use(step))(inner, *args)
        self._remember(call, inner._used, value, inner._calls)
        return inner._used, value, inner._calls

    def _remember(self, call: Hashable, used: Used, value: Any, calls: Calls) -> None:
        versions = tuple(used.values())
        # There are hundreds of mistaken versions, and the large ones would fill the memory.
        large = any(versions) and _size(value) > LARGE
        own = large or any(isinstance(version, Own) for version in versions)
        memo = self._own if own else self._shared
        values = memo.setdefault(call, {}).setdefault(tuple(used), {})
        values[versions] = used, value, calls
        if large:
            self._large.append(lambda: values.pop(versions, None))
            if len(self._large) > LARGE_KEPT:
                self._large.popleft()()


def _size(value: Any) -> int:
    if isinstance(value, tuple | list):
        return 8 * len(value) + sum(map(_size, value[:4]))
    return len(value) if isinstance(value, str) else getattr(value, "nbytes", 0)


def _alphabet_size(work: Work) -> int:
    return len(set(work.text))


def given_text(work: Work) -> str:
    """The text, as the student has read it. Start from this, so that an altered text carries."""
    return work.text
