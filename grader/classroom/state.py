"""A class at one moment. It never changes, so it can be read while decisions go on."""

from dataclasses import dataclass, field
from functools import cached_property

from grader import __version__
from grader.cache import digest
from grader.classroom.matching import Matches
from grader.classroom.overrides import Decision
from grader.classroom.overview import Overview, survey
from grader.classroom.record import Store
from grader.classroom.roll import Roll
from grader.classroom.rows import Row
from grader.classroom.standing import Standing
from grader.records.result import Problem, Result
from grader.report.pages import Pages

NOTHING = "Nothing was handed in."


@dataclass(frozen=True)
class Published:
    stamp: str  # of all that the report was made from
    row: Row
    written: bool = False  # the report


@dataclass(frozen=True)
class State:
    store: Store
    roll: Roll
    pages: Pages
    history: dict[str, list[Decision]]
    published: dict[str, Published] = field(default_factory=dict)

    @property
    def ids(self) -> list[str]:
        """Of everyone who has a hand-in, or a grade without one."""
        graded = [
            id_
            for id_ in self.history.keys() & self.roll.empty.keys()
            if any(each.points is not None for each in self.standing(id_).decisions.values())
        ]
        return [*self.roll.record.present, *sorted(graded)]

    def standing(self, id_: str) -> Standing:
        roll = self.roll
        return Standing(
            students=roll.rostered.get(id_, ()),
            late_by=roll.lateness.by_id.get(id_),
            capped=bool(roll.gradebook) and roll.record.settings.cap,
            attempt=roll.attempt(id_),
            history=self.history.get(id_, ()),
        )

    def stamp(self, id_: str) -> str:
        settings, graded = self.roll.record.settings, self.roll.record.graded.get(id_)
        now = self.standing(id_)
        return digest(
            (__version__, settings.rubric.sha256, settings.look, graded and graded.result),
            [(each.name, each.ids) for each in now.students],
            (now.late_by, now.capped, now.attempt),
            [(each.check, each.points, each.comment, each.attempt) for each in now.history],
        )[:24]

    def result(self, id_: str) -> Result:
        if id_ in self.roll.empty:
            computed = self._nothing(id_)
        else:
            computed = self.store.result(self.roll.record.graded[id_])
        return self.standing(id_).apply(computed, self.roll.rubric)

    def with_grades(self, absent: Matches) -> Matches:
        return {person: each for person, each in absent.items() if each.id in self.published}

    @cached_property
    def absent(self) -> list[Row]:
        return [
            Row(id_, each.students, refusal=NOTHING)
            for id_, each in self.roll.empty.items()
            if id_ not in self.published
        ]

    @cached_property
    def overview(self) -> Overview:
        roll, rows = self.roll, [each.row for each in self.published.values()]
        matched = roll.matched | self.with_grades(roll.absent)
        return survey(rows, roll.hand_ins, roll.people, matched, roll.rubric)

    def _nothing(self, id_: str) -> Result:
        return Result(
            submission=id_,
            score=None,
            max_score=self.roll.rubric.max_score,
            problems=(Problem(kind="unreadable", message=NOTHING),),
            title=self.roll.rubric.title,
            file="",
            text_sha256="",
            stand_in=False,
            grader_version=__version__,
        )
