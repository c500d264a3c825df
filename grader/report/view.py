"""Arranges a result for reading, so that the templates need only place and repeat."""

import math
from dataclasses import dataclass, field

from grader.records.result import CheckResult, Comparison, Problem, Result
from grader.report.phrases import aside, fixed_elsewhere, followers, place, points

MARKS = {
    "pass": "\N{CHECK MARK}",
    "carried": "\N{RIGHTWARDS ARROW}",
    "fail": "\N{BALLOT X}",
    "missing": "\N{WHITE CIRCLE}",
    "manual": "\N{LOWER RIGHT PENCIL}",
}
CHANGES = {"instructor": "Set by your instructor", "late": "Lowered", "cap": "Capped"}
SMALLEST_GAP = 1e-4


@dataclass(frozen=True)
class Gauge:
    """A student's number on a line whose middle is the checkpoint."""

    value: Comparison
    status: str
    gap: str
    position: float | None  # in percent of the line


@dataclass(frozen=True)
class Fix:
    """One thing to change: an exception with the checks that it cost, or one lost check."""

    problem: Problem | None
    checks: list[CheckResult]
    again: list[Problem] = field(default_factory=list)  # the same error, in other statements

    @property
    def title(self) -> str:
        if self.problem:
            return self.problem.title
        return self.checks[0].feedback.title if self.checks[0].feedback else ""

    @property
    def lost(self) -> float:
        return sum(check.lost for check in self.checks)

    @property
    def elsewhere(self) -> CheckResult | None:
        """Its first check, if the statement to change is not where the trouble showed."""
        shown = self.problem or self.checks[0]
        return self.checks[0] if fixed_elsewhere(self.checks[0], shown) else None


@dataclass(frozen=True)
class Outline:
    result: Result
    fixes: list[Fix]  # in the order to make them
    asides: list[Problem]  # those that are charged to no check; of an ungraded file, the reason
    not_attempted: list[CheckResult]  # extra credit that was not earned, tried or not

    @property
    def score(self) -> str:
        result = self.result
        if result.score is None:
            return "not graded"
        so_far = " so far" if result.incomplete else ""
        return f"{points(result.score)} of {points(result.max_score)}{so_far}"

    @property
    def sum(self) -> list[str]:
        """How the score comes about, where that is more than the required checks' points."""
        result, steps = self.result, []
        required = sum(check.score for check in result.checks if not check.extra_credit)
        if extra := sum(check.score for check in result.checks if check.extra_credit):
            steps.append(f"{points(required)} + {points(extra)} extra credit.")
        for change in result.adjustments:
            if change.kind != "comment":
                before = "" if change.before is None else f" from {points(change.before)}"
                reason = "" if change.kind == "instructor" else change.comment
                steps.append(f"{CHANGES[change.kind]}{before} to {points(change.after)}. {reason}")
        if result.incomplete:
            waiting = sum(check.max_score for check in result.checks if check.unmarked)
            steps.append(f"Incomplete: written answers worth {points(waiting)} are not marked yet.")
        if result.withheld and result.score is not None:
            steps.append(
                "This is not the whole grade: hidden checks and their points are left out."
            )
        return [step.strip() for step in steps]

    @property
    def decisions(self) -> list[str]:
        """What the instructor has decided or said."""
        said = []
        for each in self.result.adjustments:
            if each.kind == "instructor":
                said.append(f"The score is set to {points(each.after)}. {each.comment}")
            elif each.kind == "comment":
                said.append(each.comment)
        for check in self.result.checks:
            if change := check.override:
                verdict = f"{points(change.after)} of {points(check.max_score)}"
                if check.status != "manual" and change.before != change.after:
                    verdict += f", changed from {points(change.before)}"
                verdict = "" if change.kind == "comment" else f" {verdict}."
                said.append(f"{check.title}:{verdict} {change.comment}")
        return [each.strip() for each in said if each]

    @property
    def gauges(self) -> list[Gauge]:
        return [
            _gauge(value, check.status)
            for check in self.result.checks
            for value in check.values
            if value.yours is not None and " " not in value.checkpoint
        ]

    def fix_of(self, check_id: str) -> Fix | None:
        return next((fix for fix in self.fixes for each in fix.checks if each.id == check_id), None)

    @property
    def explained(self) -> list[CheckResult]:
        """The checks that have a card of their own."""
        return [fix.checks[0] for fix in self.fixes if not fix.problem]

    @property
    def notes(self) -> list[str]:
        asides = self.asides if self.result.checks else []
        return [*(f"{place(each)}: {aside(each)}" for each in asides), *self.result.notes]

    def details(self, fix: Fix) -> list[tuple[str, str]]:
        """A fix as labelled lines of plain text. A line of code has no label."""
        check, problem, moved = fix.checks[0], fix.problem, fix.elsewhere
        if problem:
            change = []
            if moved and moved.fix_at:
                change = [("Change", place(moved.fix_at)), ("", moved.code or "")]
            costs = ", ".join(f"{each.title} (-{points(each.lost)})" for each in fix.checks)
            lines = [
                ("Error", problem.message),
                *(("", frame) for frame in problem.traceback),
                *change,
                ("Again at", "; ".join(map(place, fix.again))),
                ("It cost", costs),
                ("Next step", problem.next_step),
                ("Also", followers(problem)),
            ]
        else:
            assert check.feedback
            lines = [
                ("Where", check.feedback.where),
                ("", check.code or ""),
                ("Seen at", place(check) if moved and check.cell else ""),
                ("Observed", check.feedback.observed),
                ("Cause", check.feedback.cause),
                ("Next step", check.feedback.next_step),
            ]
        return [(label, text) for label, text in lines if text]

    # The same in four lists, which templates that were copied from 0.1.1 read.

    @property
    def first_problem(self) -> Problem | None:
        return self.fixes[0].problem if self.fixes else None

    @property
    def first_check(self) -> CheckResult | None:
        return self.fixes[0].checks[0] if self.fixes and not self.first_problem else None

    @property
    def other_losses(self) -> list[CheckResult]:
        return [check for fix in self.fixes for check in fix.checks if check != self.first_check]

    @property
    def other_problems(self) -> list[Problem]:
        return [each for each in self.result.problems if each is not self.first_problem]


def outline(result: Result) -> Outline:
    unearned = [check for check in result.checks if check.lost and check.feedback]
    lost = {check.id: check for check in unearned if not check.extra_credit}
    by_cause: dict[object, Fix] = {}
    asides = []
    for problem in result.problems:
        costs = [lost.pop(id_) for id_ in problem.costs if id_ in lost]
        if same := by_cause.get(_cause(problem)):
            same.checks.extend(costs)
            same.again.append(problem)
        elif costs:
            by_cause[_cause(problem)] = Fix(problem, costs)
        else:
            asides.append(problem)
    fixes = [*by_cause.values()]
    fixes += [Fix(None, [check]) for check in lost.values()]
    return Outline(result, fixes, asides, [check for check in unearned if check.extra_credit])


def _cause(problem: Problem) -> object:
    """Equal for errors that one change mends: one undefined name, or one line of a helper."""
    if problem.message.startswith("NameError"):
        return problem.message
    own = [frame for frame in problem.traceback if frame.startswith("cell ")]
    return problem.message, own[-1] if own else (problem.cell, problem.line)


def _gauge(value: Comparison, status: str) -> Gauge:
    if value.yours == value.checkpoint:
        return Gauge(value, status, "same", 50)
    if (gap := value.gap) is None:
        return Gauge(value, status, "differs", None)
    distance = min(1, math.log10(1 + abs(gap) / SMALLEST_GAP) / 4)
    position = round(50 + math.copysign(47 * distance, gap), 1)
    return Gauge(value, status, f"{gap:+.2%}" if abs(gap) < 10 else "far off", position)
