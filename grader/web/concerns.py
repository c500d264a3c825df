"""What waits for a reviewer, in what order, and which students share a finding."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

from grader.classroom.overrides import Decision
from grader.classroom.rows import ATTENTION, Row, heading
from grader.classroom.spreadsheet import fold
from grader.rubric.schema import TOTAL, Rubric

QUESTION = "incomplete"
# The kinds that seldom mean a wrong grade. Any other, named here or not, comes before them.
MILD = ("undecided", "written_again", "runner_up", "noted", "several", "stranger", QUESTION)
ORDER = [*(kind for kind in ATTENTION if kind not in MILD), "", *MILD]
RANKS = {kind: rank for rank, kind in enumerate(ORDER)}


@dataclass(frozen=True)
class Concern:
    """A reason to look at one check, or at the total."""

    kind: str
    check: str
    title: str
    is_open: bool

    @property
    def rank(self) -> int:
        return RANKS.get(self.kind, RANKS[""])

    @property
    def topic(self) -> str:
        """What the queue can be narrowed to: a kind of doubt, or one written question."""
        return f"question:{self.check}" if self.kind == QUESTION else self.kind


@dataclass(frozen=True)
class Entry:
    """One submission in the queue."""

    row: Row
    decisions: dict[str, Decision]  # the last, by check
    rubric: Rubric

    @cached_property
    def concerns(self) -> list[Concern]:
        """Worst first."""
        row = self.row
        found = [
            Concern(flag, check, heading(flag), not row.is_decided(check))
            for flag in row.flags
            if flag != QUESTION
            for check in row.checks_flagged(flag)
        ]
        found += [
            Concern(QUESTION, id_, f"To mark: {each.title}", row.incomplete and id_ in row.unmarked)
            for id_, each in self.rubric.checks.items()
            if each.manual and row.scores
        ]
        return sorted(found, key=lambda each: each.rank)

    def waiting(self, topic: str = "") -> list[Concern]:
        return [each for each in self.concerns if each.is_open and topic in ("", each.topic)]

    @cached_property
    def place(self) -> tuple[int, float, str, str]:
        """By the worst doubt, then by the points in doubt. Deciding does not move it."""
        checks = self.rubric.checks
        doubted = {each.check for each in self.concerns if each.kind != QUESTION}
        at_stake = sum(checks[id_].points for id_ in checks if id_ in doubted)
        worst = self.concerns[0].rank if self.concerns else len(ORDER)
        return worst, -at_stake, fold(self.row.name), self.row.id

    @cached_property
    def words(self) -> str:
        row = self.row
        ids = [id_ for student in row.students for id_ in student.ids]
        titles = [each.title for each in self.concerns] + [each.title for each in row.losses]
        reviewers = [each.reviewer for each in self.decisions.values()]
        text = " ".join([row.name, row.id, *ids, *row.remarks, *titles, *reviewers])
        return " ".join(_words(text))

    def finding(self, check: str) -> Hashable | None:
        """Equal for students whom one decision on this check fits. None if it is theirs alone."""
        row = self.row
        if check != TOTAL and self.rubric.checks[check].manual:
            return None
        if decision := self.decisions.get(check):
            # Those who were decided together can be changed together.
            together = decision.reviewer, decision.time, decision.points, decision.comment
            return together if decision.time else None
        doubts = frozenset(each.kind for each in self.concerns if each.check == check)
        if check == TOTAL:
            return (doubts, row.refusal, row.scores, row.score) if doubts else None
        if not row.scores:
            return None
        loss = next((each for each in row.losses if each.check == check), None)
        if loss and loss.is_named:
            return loss
        if loss:
            # A title such as "The loss is wrong" covers any mistake, so the code must be alike.
            return (loss, row.fingerprint) if row.fingerprint else None
        return (doubts, row.scores[list(self.rubric.checks).index(check)]) if doubts else None


@dataclass(frozen=True)
class Selection:
    """The part of the class that a reviewer goes through."""

    show: str = "waiting"  # or `decided`, or `all`
    topic: str = ""
    search: str = ""

    def of(self, entries: Iterable[Entry]) -> list[Entry]:
        words = _words(self.search)
        chosen = [
            each
            for each in entries
            if self._shows(each) and all(word in each.words for word in words)
        ]
        return sorted(chosen, key=lambda each: each.place)

    def _shows(self, entry: Entry) -> bool:
        if self.show == "waiting":
            return bool(entry.waiting(self.topic))
        return self.show == "all" or bool(entry.decisions)


def _words(text: str) -> list[str]:
    """Each after a space, so that "Ali" finds "Alice" and not "Validation"."""
    return [f" {fold(word)}" for word in re.split(r"[\s_-]+", text) if fold(word)]


def sharing(entry: Entry, check: str, entries: Iterable[Entry]) -> list[Entry]:
    """The others who have the same finding, and no decision of their own on it."""
    if (finding := entry.finding(check)) is None:
        return []
    return [
        each for each in entries if each.row.id != entry.row.id and each.finding(check) == finding
    ]
