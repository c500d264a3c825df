"""Takes the rubric's hidden checks out of a result, for whatever a student is sent."""

from collections.abc import Set

from grader.records.result import CheckResult, Problem, Result
from grader.report.scoring import total
from grader.rubric.schema import Rubric


def without_hidden(result: Result, rubric: Rubric) -> Result:
    """The result as if the hidden checks did not exist. What is for staff goes in any case."""
    hidden = rubric.hidden_checks
    result = result.replace(review=(), code_fingerprint="")
    if not hidden:
        return result
    checks = tuple(_check(each, hidden) for each in result.checks if each.id not in hidden)
    shown = [check for id_, check in rubric.checks.items() if id_ not in hidden]
    graded = result.score is not None and bool(result.checks)
    comments = [each.comment for each in result.adjustments if each.kind != "cap"]
    return result.replace(
        checks=checks,
        withheld=len(hidden),
        score=total(checks) if graded else None,
        max_score=sum(check.points for check in shown if not check.extra_credit),
        problems=tuple(_problem(each, hidden) for each in result.problems),
        adjustments=(),
        notes=(*filter(None, comments), *result.notes),
    )


def _check(check: CheckResult, hidden: Set[str]) -> CheckResult:
    follows = tuple(id_ for id_ in check.follows if id_ not in hidden)
    if check.status != "carried":
        return check.replace(follows=follows)
    if check.follows and follows == check.follows:
        return check
    # To say "carried", or why, would tell of a mistake in a hidden check.
    status = "carried" if follows else "pass"
    return check.replace(status=status, follows=follows, note=None)


def _problem(problem: Problem, hidden: Set[str]) -> Problem:
    """An error stays, since the student sees it in any run. What it cost may not."""
    costs = tuple(id_ for id_ in problem.costs if id_ not in hidden)
    return problem.replace(costs=costs)
