"""A result in Gradescope's terms: `results.json`, hidden checks and the late policy."""

import math
from datetime import datetime, timedelta
from typing import Any

from grader.records.result import Adjustment, CheckResult, Result
from grader.report.pages import Pages
from grader.report.view import outline
from grader.rubric.schema import Rubric
from grader.rubric.wording import fill

SETTINGS = "settings.json"
# The platform is said to cut output at 100,000 characters. All of ours together stays below that.
LONGEST_OUTPUT, LONGEST_TESTS = 30_000, 60_000
FORMATS = {
    "output_format": "text",
    "test_output_format": "text",
    "test_name_format": "text",
    "stdout_visibility": "hidden",
}


def unfinished(rubric: Rubric, cause: str) -> dict[str, Any]:
    """The results that stand when the run itself does not end."""
    return {"score": 0, "output": fill(rubric.messages[f"unfinished_{cause}"], facts={}), **FORMATS}


def to_results(result: Result, rubric: Rubric, pages: Pages, seconds: float) -> dict[str, Any]:
    hidden = {id_ for id_, check in rubric.checks.items() if check.hidden}
    visible = result.model_copy(
        update={"checks": tuple(check for check in result.checks if check.id not in hidden)}
    )
    arranged = outline(visible)
    ours = any(problem.kind == "grader" for problem in result.problems)
    output = pages.render(
        "gradescope.txt.j2",
        result=visible,
        first=arranged.first_problem or (arranged.first_check and arranged.first_check.feedback),
        move=fill(rubric.messages["instructors_move" if ours else "students_move"], facts={}),
        out_of_memory=any(problem.kind == "memory" for problem in result.problems),
    )
    # Hidden checks come last, so that no gap in the numbers shows where they are.
    ordered = sorted(result.checks, key=lambda check: check.id in hidden)
    room = LONGEST_TESTS // max(1, len(ordered))
    tests = [_test(number, check, hidden, pages, room) for number, check in enumerate(ordered, 1)]
    return {
        "score": result.score or 0,
        "execution_time": round(seconds),
        "output": output.strip()[:LONGEST_OUTPUT],
        **FORMATS,
        "tests": tests,
    }


def _test(
    number: int, check: CheckResult, hidden: set[str], pages: Pages, room: int
) -> dict[str, Any]:
    # A note tells of an earlier mistake, which may be the hidden one.
    if check.id not in hidden and hidden.intersection(check.follows or hidden):
        check = check.model_copy(update={"note": None})
    return {
        "name": f"{check.task} {check.title}".strip(),
        "number": f"{number:02}",
        "score": check.score,
        "max_score": 0 if check.extra_credit else check.max_score,
        "status": "failed" if check.lost else "passed",
        "output": pages.render("check.txt.j2", check=check).strip()[:room],
        "visibility": "after_published" if check.id in hidden else "visible",
        "extra_data": {"check": check.id, "undecided": check.undecided},
    }


def with_late_penalty(result: Result, rubric: Rubric, metadata: Any) -> Result:
    policy, lateness = rubric.late, _lateness(metadata)
    if not policy or result.score is None or lateness <= timedelta(minutes=policy.grace_minutes):
        return result
    days = math.ceil(lateness / timedelta(days=1))
    percent = min(policy.max_percent, days * policy.percent_per_day)
    comment = fill(rubric.messages["late"], facts={"days": days, "percent": f"{percent:g}"})
    change = Adjustment(
        before=result.score, after=round(result.score * (1 - percent / 100), 2), comment=comment
    )
    return result.model_copy(
        update={"score": change.after, "late": True, "adjustments": (*result.adjustments, change)}
    )


def _lateness(metadata: Any) -> timedelta:
    """Against the latest due date that any member of the group has. Unclear is on time."""
    try:
        own = [
            (user.get("assignment") or {}).get("due_date") for user in metadata.get("users") or ()
        ]
        due = max(
            datetime.fromisoformat(date)
            for date in (metadata["assignment"]["due_date"], *own)
            if date
        )
        return datetime.fromisoformat(metadata["created_at"]) - due
    except (AttributeError, KeyError, TypeError, ValueError):
        return timedelta()
