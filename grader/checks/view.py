"""One run as the checks see it: its evidence, sorted by kind, beside the text that it ran on."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from grader.checks.work import Work
from grader.records.evidence import Evidence, Observation, String
from grader.records.findings import source_line
from grader.rubric.schema import Tolerances

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class View:
    evidence: Evidence
    work: Work
    cells: tuple[str, ...]
    tolerances: Tolerances
    overrides: dict[str, float] = field(default_factory=dict)  # tolerances by check id
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something about this run once."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]  # type: ignore[no-any-return]

    def seen(self, kind: type[T]) -> list[tuple[T, list[Observation]]]:
        """Each distinct value of this kind, with where it was observed."""

        def group() -> list[tuple[T, list[Observation]]]:
            groups: dict[Hashable, tuple[T, list[Observation]]] = {}
            for each in self.evidence.observations:
                if isinstance(each.value, kind):
                    key = repr(each.value) if kind is float else id(each.value)
                    groups.setdefault(key, (each.value, []))[1].append(each)
            return list(groups.values())

        return self.keep(("seen", kind.__name__), group)

    @cached_property
    def printed(self) -> list[tuple[str, Observation]]:
        return [
            (value.content, each)
            for value, places in self.seen(String)
            if value.kind == "printed"
            for each in places
        ]

    @cached_property
    def source(self) -> str:
        return "\n".join(self.cells)

    def source_line(self, cell: int, line: int) -> str:
        return source_line(self.cells, cell, line)

    def counterpart(self, other: Observation) -> Observation | None:
        """What this run observed where another run observed `other`."""

        def by_place() -> dict[tuple[str, str, type], list[Observation]]:
            places = defaultdict(list)
            for each in self.evidence.observations:
                places[each.site.id, each.path, type(each.value)].append(each)
            return places

        here = self.keep("by place", by_place).get(
            (other.site.id, other.path, type(other.value)), []
        )
        return next((each for each in here if each.turn == other.turn), here[-1] if here else None)
