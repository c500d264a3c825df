"""A student's result as it stands: the computed one, with lateness and decisions applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from grader.classroom.late import penalised
from grader.classroom.overrides import Decision
from grader.files import one_line
from grader.records.result import Adjustment, CheckResult, Doubt, Result, Student
from grader.report.phrases import points
from grader.report.scoring import total
from grader.rubric.schema import TOTAL, Rubric

EARLIER_DECISION = "earlier_decision"
CAPPED = "That is the most that the gradebook takes."


@dataclass(frozen=True)
class Standing:
    """All that a result depends on besides the notebook and the rubric."""

    students: tuple[Student, ...]  # as the roster has them
    late_by: timedelta | None
    capped: bool
    attempt: int
    history: Sequence[Decision]

    @property
    def decisions(self) -> dict[str, Decision]:
        """Those in force, by check."""
        return {each.check: each for each in self.history if each.attempt == self.attempt}

    @property
    def overtaken(self) -> list[Decision]:
        """Those for another attempt, on which nobody has decided again."""
        now = self.decisions
        last = {each.check: each for each in self.history if each.check not in now}
        said = [each for each in last.values() if each.points is not None or each.comment]
        return [] if TOTAL in now else said

    def apply(self, result: Result, rubric: Rubric) -> Result:
        decisions = self.decisions
        checks = tuple(_decided(check, decisions.get(check.id)) for check in result.checks)
        doubts = [self._doubt(each, result, rubric) for each in self.overtaken]
        result = result.replace(
            checks=checks,
            score=total(checks) if checks else result.score,
            students=_named(result.students, self.students),
            review=(*result.review, *doubts),
        )
        # Where nothing could be graded, the checks that the instructor scored are the whole score.
        on_total = [each for each in decisions.values() if each.check == TOTAL or not checks]
        given = {each.check: each.points for each in on_total if each.points is not None}
        comment = " ".join(each.comment for each in on_total if each.comment)
        late = penalised(result, rubric, self.late_by)
        if given:
            score = given.get(TOTAL, round(sum(given.values()), 4))
            change = Adjustment(before=result.score, after=score, comment=comment)
            result = _with(result, change).replace(score=score, late=late.late)
        elif comment:
            result = _with(late, _remark(late.score, comment))
        else:
            result = late
        if self.capped and (result.score or 0) > rubric.max_score:
            cap = Adjustment(
                before=result.score, after=rubric.max_score, comment=CAPPED, kind="cap"
            )
            result = _with(result, cap)
        return result

    def _doubt(self, decision: Decision, result: Result, rubric: Rubric) -> Doubt:
        check = rubric.checks.get(decision.check)
        what = "A comment" if decision.points is None else f"A score of {points(decision.points)}"
        then = f"for attempt {decision.attempt}" if decision.attempt else "before any hand-in"
        return Doubt(
            kind=EARLIER_DECISION,
            check=decision.check if check and result.checks else None,
            message=f"{what} for {check.title if check else 'the total'} was given {then}. "
            f"This is attempt {self.attempt}, so it is not applied.",
        )


def _decided(check: CheckResult, decision: Decision | None) -> CheckResult:
    if decision and decision.points is not None:
        change = Adjustment(before=check.score, after=decision.points, comment=decision.comment)
        return check.replace(score=decision.points, override=change)
    if decision and decision.comment:
        return check.replace(override=_remark(check.score, decision.comment))
    return check


def _remark(score: float | None, comment: str) -> Adjustment:
    return Adjustment(before=score, after=score or 0, comment=comment, kind="comment")


def _with(result: Result, change: Adjustment) -> Result:
    return result.replace(adjustments=(*result.adjustments, change))


def _named(own: tuple[Student, ...], rostered: tuple[Student, ...]) -> tuple[Student, ...]:
    """The roster's names. One student keeps the platform's ids."""
    if len(rostered) < len(own):
        return own
    ids = own[0].ids if len(own) == len(rostered) == 1 else ()
    return tuple(
        Student(name=one_line(each.name), ids=ids or tuple(map(one_line, each.ids)))
        for each in rostered
    )
