"""One student's page: a card for each check and for the total, in the order to look at them."""

from collections.abc import Collection
from dataclasses import dataclass

from grader.classroom.overrides import Decision
from grader.records.result import CheckResult, Result
from grader.report.view import Fix, Outline
from grader.rubric.schema import TOTAL
from grader.web.concerns import QUESTION, Entry, sharing
from grader.web.desk import group_stamp, stamp


@dataclass(frozen=True)
class Card:
    id: str
    check: CheckResult | None  # none for the total
    fix: Fix | None  # what the student is told
    doubts: list[str]
    is_waiting: bool
    decision: Decision | None
    seen: str
    others: list[Entry]  # who share the finding

    @property
    def shared(self) -> str:
        return group_stamp(self.others)

    @property
    def anchor(self) -> str:
        """The line of the notebook to show beside it."""
        if not self.check:
            return ""
        at = self.check.fix_at or (self.fix and self.fix.problem) or self.check
        return f"cell-{at.cell}-line-{at.line or 1}" if at.cell else ""


def cards(entry: Entry, outline: Outline, everyone: Collection[Entry], topic: str) -> list[Card]:
    """First what waits, then what lost points or was decided, then the total and the rest."""
    result = outline.result
    waiting = [each.check for each in (*entry.waiting(topic), *entry.waiting())]
    notable = [
        check.id
        for check in result.checks
        if (check.lost and not check.extra_credit) or check.id in entry.decisions
    ]
    checks = {check.id: check for check in result.checks}
    return [
        Card(
            id=id_,
            check=checks.get(id_),
            fix=outline.fix_of(id_),
            doubts=_doubts(entry, result, id_),
            is_waiting=id_ in waiting,
            decision=entry.decisions.get(id_),
            seen=stamp(entry, result, id_),
            others=sharing(entry, id_, everyone),
        )
        for id_ in dict.fromkeys([*waiting, *notable, TOTAL, *checks])
    ]


def _doubts(entry: Entry, result: Result, check: str) -> list[str]:
    in_words = {each.kind: each.message for each in result.review if (each.check or TOTAL) == check}
    return [
        in_words.get(each.kind, f"{each.title}.")
        for each in entry.concerns
        if each.check == check and each.kind != QUESTION
    ]
