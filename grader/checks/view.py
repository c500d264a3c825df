"""One run as the checks see it: its evidence, sorted by kind, beside the text that it ran on."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from grader.checks.work import Work
from grader.lineage.graph import Lineage
from grader.records.evidence import Evidence, Observation, String
from grader.rubric.schema import Tolerances

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class View:
    evidence: Evidence
    work: Work
    tolerances: Tolerances
    overrides: dict[str, float] = field(default_factory=dict)  # tolerances by check id
    like: "View | None" = None  # a run of the same code, whose lineage will do for this one
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something about this run once."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]  # type: ignore[no-any-return]

    def seen(self, kind: type[T]) -> list[tuple[T, list[Observation]]]:
        """Each distinct value of this kind, with where it was observed."""

        def group() -> list[tuple[T, list[Observation]]]:
            firsts = ((places[0].value, places) for places in self.by_identity.values())
            return [(value, places) for value, places in firsts if isinstance(value, kind)]

        return self.keep(("seen", kind.__name__), group)

    @cached_property
    def by_identity(self) -> dict[Hashable, list[Observation]]:
        groups = defaultdict(list)
        for each in self.evidence.observations:
            groups[each.identity].append(each)
        return groups

    def copies_of(self, observation: Observation) -> list[Observation]:
        """Wherever the same value was observed."""
        return self.by_identity.get(observation.identity, [observation])

    @cached_property
    def printed(self) -> list[tuple[str, Observation]]:
        return [
            (value.content, each)
            for value, places in self.seen(String)
            if value.kind == "printed"
            for each in places
        ]

    @cached_property
    def lineage(self) -> Lineage:
        return self.like.lineage if self.like else Lineage(self.evidence)

    @cached_property
    def _by_place(self) -> dict[Any, list[Observation]]:
        places = defaultdict(list)
        for each in self.evidence.observations:
            places[each.place].append(each)
        return places

    def at_place_of(self, observation: Observation) -> list[Observation]:
        return self._by_place.get(observation.place, [])

    def counterpart(self, other: Observation) -> Observation | None:
        """What this run observed where another run observed `other`."""
        here = self.at_place_of(other)
        return next((each for each in here if each.turn == other.turn), here[-1] if here else None)
