"""A result in Gradescope's terms: `results.json`, hidden checks and the late policy."""

import math
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from grader.classroom.late import penalised
from grader.classroom.matching import Owners
from grader.records.result import CheckResult, Result, Student
from grader.report.hiding import without_hidden
from grader.report.pages import Pages
from grader.report.phrases import points
from grader.report.view import outline
from grader.rubric.schema import LatePolicy, Rubric
from grader.rubric.wording import fill

SETTINGS = "settings.json"
GB = 2**30  # as in the platform's settings
OWN_MEMORY = 400_000_000  # the judge and the kernel server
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
    return {"score": 0, "output": _say(rubric, f"unfinished_{cause}"), **FORMATS}


def settings_advice(rubric: Rubric) -> tuple[float, int]:
    """The autograder's points, and the memory that its container needs, in GB."""
    computed = rubric.computed_checks.values()
    size = math.ceil((rubric.limits.memory + OWN_MEMORY) / GB)
    return sum(check.points for check in computed if not check.extra_credit), size


def to_results(
    result: Result, rubric: Rubric, pages: Pages, seconds: float, container: int | None = None
) -> dict[str, Any]:
    """`container` is its memory. What is for staff alone is in `extra_data`."""
    visible = without_hidden(result, rubric)
    arranged = outline(visible)
    ours = any(problem.kind == "grader" for problem in result.problems)
    out_of_memory = any(problem.kind == "memory" for problem in result.problems)
    too_small = container is not None and container < rubric.limits.memory + OWN_MEMORY
    lost = any(check.lost for check in result.checks)
    not_final = too_small and out_of_memory and lost
    output = pages.render(
        "gradescope.txt.j2",
        result=visible,
        first=arranged.first_problem or (arranged.first_check and arranged.first_check.feedback),
        move=_say(rubric, "instructors_move" if ours else "students_move"),
        out_of_memory=out_of_memory,
    )
    for_staff = [
        _say(rubric, "staff_review", check=doubt.check or "", reason=doubt.message)
        for doubt in result.review
    ]
    if too_small:
        has, needs = f"{(container or 0) / GB:.3g} GB", f"{settings_advice(rubric)[1]} GB"
        for_staff.insert(0, _say(rubric, "staff_small_container", has=has, needs=needs))
    if not_final:
        for_staff.insert(0, _say(rubric, "staff_not_final"))
        output = f"{_say(rubric, 'not_final')}\n\n{output}"
    # Hidden checks come last, so that no gap in the numbers shows where they are.
    shown = {check.id for check in visible.checks}
    ordered = [*visible.checks, *(check for check in result.checks if check.id not in shown)]
    room = LONGEST_TESTS // max(1, len(ordered))
    tests = [_test(number, check, rubric, pages, room) for number, check in enumerate(ordered, 1)]
    return {
        "score": result.score or 0,
        "execution_time": round(seconds),
        "output": output.strip()[:LONGEST_OUTPUT],
        **FORMATS,
        "tests": tests,
        "extra_data": {"final": not (not_final or ours), "for_staff": for_staff},
    }


def _test(
    number: int, check: CheckResult, rubric: Rubric, pages: Pages, room: int
) -> dict[str, Any]:
    test = {
        "name": f"{check.task} {check.title}".strip(),
        "number": f"{number:02}",
        "visibility": "after_published" if rubric.checks[check.id].hidden else "visible",
        "extra_data": {"check": check.id, "undecided": check.undecided},
    }
    if check.question:  # its points are given in the platform's own manual grading
        facts = {"points": points(check.max_score), **dict(check.question)}
        return {**test, "output": _say(rubric, "marked_by_staff", **facts)[:room]}
    return {
        **test,
        "score": check.score,
        "max_score": 0 if check.extra_credit else check.max_score,
        "status": "failed" if check.lost else "passed",
        "output": pages.render("check.txt.j2", check=check).strip()[:room],
    }


def _say(rubric: Rubric, message: str, **facts: Any) -> str:
    return fill(rubric.messages[message], facts=facts)


def with_late_penalty(result: Result, rubric: Rubric, metadata: Any) -> Result:
    return penalised(result, rubric, _lateness(metadata, rubric.late))


def _lateness(metadata: Any, policy: LatePolicy | None) -> timedelta:
    """Against the latest due date that any member of the group has. Unclear is on time."""
    try:
        users = metadata.get("users") or ()
        own = [(user.get("assignment") or {}).get("due_date") for user in users]
        written = filter(None, (metadata["assignment"]["due_date"], *own))
        due = max(map(datetime.fromisoformat, written))
        due = max([due, *(date for user in users for date in _extensions(user, policy))])
        return datetime.fromisoformat(metadata["created_at"]) - due
    except (AttributeError, KeyError, TypeError, ValueError):
        return timedelta()


def _extensions(user: Any, policy: LatePolicy | None) -> list[datetime]:
    """Those that the rubric gives to this student. Each lasts until its minute ends."""
    if not (policy and policy.timezone):
        return []
    ids = tuple(str(user[key]) for key in ("id", "sid", "email") if user.get(key))
    owners = Owners([("", [Student(name=user.get("name") or "", ids=ids)])])
    zone = ZoneInfo(policy.timezone)
    return [
        date.replace(second=59, microsecond=999_999, tzinfo=date.tzinfo or zone)
        for name, date in policy.extensions.items()
        if owners.of(name)
    ]
