"""Words the statements that failed, with those that only follow from one folded under it."""

import re
from collections.abc import Sequence

from grader.files import one_line, printable
from grader.intake.entries import megabytes
from grader.intake.notebook import Notebook
from grader.records.findings import Failure, Judgement, source_line
from grader.records.result import CheckResult, Place, Problem, ProblemKind
from grader.records.trace import Frame, Incident
from grader.rubric.schema import Rubric
from grader.rubric.wording import fill

MAX_PROBLEMS = 50
LONGEST_LINE = 160
# For each limit, the kind of problem and the message that says what to do.
LIMITS: dict[str | None, tuple[ProblemKind, str]] = {
    None: ("error", "error_next"),
    "cell_timeout": ("timeout", "time_next"),
    "timeout": ("timeout", "time_next"),
    "memory": ("memory", "memory_next"),
    "kernels": ("crash", "kernels_next"),
}


def describe_problems(
    judgement: Judgement, checks: Sequence[CheckResult], notebook: Notebook, rubric: Rubric
) -> tuple[Problem, ...]:
    causes = {each.failed_at for each in judgement.findings if not each.earned}
    problems = []
    for failure in judgement.failures:
        start = start_of(failure.incident)
        is_effect = failure.root or failure.after_mistake
        if start in causes or not is_effect:
            costs = [
                each.check
                for each in judgement.findings
                if each.failed_at == start and not each.earned
            ]
            costs += [
                each.id
                for each in checks
                if each.status == "missing" and each.fix_at == _place(start)
            ]
            following = [
                start_of(each.incident) for each in judgement.failures if each.root == start
            ]
            folded = {
                "costs": tuple(dict.fromkeys(costs)),
                "followed_by": tuple(map(_place, following)),
            }
            problems.append(_problem(failure, notebook, rubric).model_copy(update=folded))
    return tuple(problems[:MAX_PROBLEMS])


def start_of(incident: Incident) -> tuple[int, int]:
    frames = incident.raised.frames if incident.raised else ()
    return incident.cell, incident.line or (frames[0].line if frames else 1)


def failure_at(start: tuple[int, int] | None, judgement: Judgement) -> Failure | None:
    return next((each for each in judgement.failures if start_of(each.incident) == start), None)


def what_happened(incident: Incident, rubric: Rubric) -> str:
    if not incident.breach:
        assert incident.raised
        return one_line(f"{incident.raised.type}: {incident.raised.message}".removesuffix(": "))
    limit = getattr(rubric.limits, incident.breach, "")
    if incident.breach in ("memory", "disk"):
        limit = megabytes(int(limit))
    elif isinstance(limit, float):
        limit = f"{limit:g} seconds"
    return fill(rubric.messages[incident.breach], facts={"limit": limit})


def quoted_line(notebook: Notebook, cell: int | None, line: int | None) -> str:
    return printable(source_line(notebook.cells, cell or 0, line or 0).strip()[:LONGEST_LINE])


def _place(start: tuple[int, int]) -> Place:
    return Place(cell=start[0], line=start[1])


def _problem(failure: Failure, notebook: Notebook, rubric: Rubric) -> Problem:
    incident, say = failure.incident, rubric.messages
    kind, remedy = LIMITS.get(incident.breach, ("crash", "crash_next"))
    own = Frame(file=f"<cell {incident.cell}>", line=incident.line or 1, function="<module>")
    frames = (incident.raised.frames if incident.raised else ()) or (own,)
    return Problem(
        kind=kind,
        cell=incident.cell,
        line=next((frame.line for frame in frames if frame.file == own.file), incident.line),
        message=what_happened(incident, rubric),
        title=fill(say["problem_title"], facts={"cell": incident.cell}),
        next_step=fill(say.get(f"hint_{failure.hint}"), say[remedy], facts=failure.facts),
        traceback=tuple(_frame(frame, notebook) for frame in frames),
    )


def _frame(frame: Frame, notebook: Notebook) -> str:
    inside = "" if frame.function == "<module>" else f", in {frame.function}"
    if cell := re.fullmatch(r"<cell (\d{1,6})>", frame.file):
        code = quoted_line(notebook, int(cell[1]), frame.line)
        return one_line(f"cell {cell[1]}, line {frame.line}{inside}: {code}")
    return one_line(f"{frame.file}, line {frame.line}{inside}")
