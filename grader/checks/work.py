"""Evaluates a reference's functions on a text, with some of them swapped for other versions."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
# By function, or by (function, *arguments) to swap one value alone.
Swaps = Mapping[Any, Callable[..., Any]]
# For each call, its values so far, each with the version of everything that it was made from.
Memo = dict[Hashable, list[tuple[dict[Hashable, Any], Any]]]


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
    _used: dict[Hashable, Any] = field(default_factory=dict)

    def __call__(self, step: Callable[..., T], *args: Hashable) -> T:
        """`step(work, *args)`, computed once for each version of what it depends on."""
        used, value = self._evaluate(step, args)
        self._used.update(used)
        return value  # type: ignore[no-any-return]

    def use(self, function: F) -> F:
        """The version of a plain function that this way of working has."""
        self._used[function] = version = self.swaps.get(function)
        return version or function  # type: ignore[return-value]

    def given(self, swaps: Swaps) -> "Work":
        return Work(self.text, {**self.swaps, **swaps}, self._shared, self._own)

    def for_one_student(self) -> "Work":
        return Work(self.text, self.swaps, self._shared)

    def depends_on(self, step: Callable[..., Any], *args: Hashable) -> set[Hashable]:
        """Every key of `Swaps` that would change this value."""
        return set(self._evaluate(step, args)[0])

    def _evaluate(
        self, step: Callable[..., Any], args: tuple[Hashable, ...]
    ) -> tuple[dict[Hashable, Any], Any]:
        call = (step, *args)
        for memo in (self._shared, self._own):
            for used, value in memo.get(call, ()):
                if all(self.swaps.get(key) is version for key, version in used.items()):
                    return used, value
        inner = self.given({})
        inner._used[call] = self.swaps.get(call)
        value = (self.swaps.get(call) or inner.use(step))(inner, *args)
        own = any(isinstance(version, Own) for version in inner._used.values())
        (self._own if own else self._shared).setdefault(call, []).append((inner._used, value))
        return inner._used, value


def given_text(work: Work) -> str:
    """The text, as the student has read it. Start from this, so that an altered text carries."""
    return work.text
