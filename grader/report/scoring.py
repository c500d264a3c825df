"""Gives findings their points and their words, both from the rubric."""

import re
from collections.abc import Sequence
from pathlib import Path

from grader import __version__
from grader.corpus import Corpus
from grader.files import one_line, printable
from grader.intake.entries import megabytes
from grader.intake.hand_ins import HandIn
from grader.intake.notebook import Notebook
from grader.intake.submission import Submission
from grader.records.findings import Finding, Judgement, source_line
from grader.records.result import (
    CheckResult,
    Comparison,
    Feedback,
    Problem,
    ProblemKind,
    Result,
    Student,
)
from grader.records.trace import Frame, Incident
from grader.rubric.schema import Rubric
from grader.rubric.wording import fill

MAX_PROBLEMS = 50
LONGEST_LINE = 160


def blank_result(hand_in: HandIn, rubric: Rubric, corpus: Corpus) -> Result:
    """All that is known of a hand-in before it is opened."""
    earlier = [label.replace("\\", "/").rpartition("/")[2] for label in hand_in.superseded]
    note = fill(rubric.messages["superseded"], facts={"others": ", ".join(earlier)})
    return Result(
        submission=hand_in.id,
        score=None,
        max_score=rubric.max_score,
        title=rubric.title,
        file=one_line(Path(hand_in.label).name),
        students=tuple(
            Student(name=one_line(each.name), ids=tuple(map(one_line, each.ids)))
            for each in hand_in.students
        ),
        late=hand_in.late,
        notes=(one_line(note),) if earlier else (),
        text_sha256=corpus.sha256,
        stand_in=corpus.stand_in,
        grader_version=__version__,
    )


def refused(
    blank: Result, kind: ProblemKind, message: str, facts: dict[str, str], rubric: Rubric
) -> Result:
    problem = Problem(kind=kind, message=one_line(fill(rubric.messages[message], facts=facts)))
    return blank.model_copy(update={"problems": (problem,)})


def scored(blank: Result, submission: Submission, judgement: Judgement, rubric: Rubric) -> Result:
    say, notes, choice = rubric.messages, list(blank.notes), submission.choice
    if choice:
        others = ", ".join(choice.others)
        facts = {"file": submission.file, "reason": say[choice.reason], "others": others}
        notes.insert(0, fill(say["chosen"], facts=facts))
    if blank.stand_in:
        notes.append(fill(say["stand_in"], facts={}))
    checks = score_checks(judgement, submission.notebook, rubric)
    return blank.model_copy(
        update={
            "score": total(checks),
            "checks": checks,
            "problems": describe_problems(judgement, submission.notebook, rubric),
            "file": submission.file,
            "other_notebooks": choice.others if choice else (),
            "notes": tuple(map(one_line, notes)),
        }
    )


def score_checks(
    judgement: Judgement, notebook: Notebook, rubric: Rubric
) -> tuple[CheckResult, ...]:
    findings = judgement.findings
    return tuple(
        _check(id_, [each for each in findings if each.check == id_], judgement, notebook, rubric)
        for id_ in rubric.checks
    )


def total(checks: Sequence[CheckResult]) -> float:
    return round(sum(check.score for check in checks), 4)


def _check(
    id_: str, parts: list[Finding], judgement: Judgement, notebook: Notebook, rubric: Rubric
) -> CheckResult:
    criterion = rubric.checks[id_]
    shares = [
        1 if part.earned else criterion.partial_credit.get(part.diagnosis or "", 0)
        for part in parts
    ]
    worst = min(parts, key=lambda part: ("fail", "missing", "carried", "pass").index(part.status))
    return CheckResult(
        id=id_,
        task=criterion.task,
        title=criterion.title,
        status=worst.status,
        score=round(criterion.points * sum(shares) / len(shares), 4),
        max_score=criterion.points,
        extra_credit=criterion.extra_credit,
        diagnosis=worst.diagnosis,
        cell=worst.cell,
        line=worst.line,
        variable=one_line(worst.name) or None,
        code=_quoted_line(notebook, worst.cell, worst.line) or None,
        follows=worst.follows,
        undecided=any(part.undecided for part in parts),
        note=_carried_note(worst, judgement, rubric) if worst.status == "carried" else None,
        feedback=None if worst.earned else _feedback(worst, judgement, rubric),
        values=tuple(
            Comparison(
                label=part.part.capitalize() or criterion.title,
                yours=part.facts.get("yours"),
                checkpoint=part.facts["checkpoint"],
            )
            for part in parts
            if "checkpoint" in part.facts
        ),
        figure=worst.figure,
    )


def _carried_note(finding: Finding, judgement: Judgement, rubric: Rubric) -> str:
    earlier = []
    for other in judgement.findings:
        if other.check in finding.follows and other.check in rubric.checks and not other.earned:
            advice = rubric.diagnoses.get(other.diagnosis or "")
            title = advice.title if advice else rubric.checks[other.check].title
            earlier.append(f'"{fill(title, facts=other.facts)}"')
    facts = {"earlier": " and ".join(earlier)} if earlier else {}
    return fill(rubric.messages["carried"], rubric.messages["carried_unnamed"], facts=facts)


def _feedback(finding: Finding, judgement: Judgement, rubric: Rubric) -> Feedback:
    criterion, say = rubric.checks[finding.check], rubric.messages
    facts = {
        **finding.facts,
        "title": criterion.title + (f" ({finding.part})" if finding.part else ""),
    }
    place = [f"Task {criterion.task}"] if criterion.task else []
    place += [f"code cell {finding.cell}", f"line {finding.line}"] if finding.cell else []
    place += [one_line(finding.name)] if finding.name else []
    where = ", ".join(place)
    next_step = fill(criterion.next_step, facts=facts)
    if finding.status == "missing":
        cause = fill(say["missing_cause"], facts=facts)
        if incident := _likely_obstacle(finding, judgement, rubric):
            key = "missing_after_limit" if incident.breach else "missing_after_problem"
            cause = fill(say[key], facts={**facts, "cell": incident.cell})
        observed = fill(say["missing_number"], say["missing"], facts=facts)
        return Feedback(
            title=fill(say["missing_title"], facts=facts),
            where=where,
            observed=observed,
            cause=cause,
            next_step=next_step,
        )
    advice = dict(rubric.diagnoses.get(finding.diagnosis or "", {}))
    return Feedback(
        title=fill(advice.get("title"), say["wrong_title"], facts=facts),
        where=where,
        observed=fill(
            advice.get("observed"),
            say["wrong_table"],
            say["wrong_number"],
            say["wrong_value"],
            facts=facts,
        ),
        cause=fill(advice.get("cause"), say["wrong_cause"], facts=facts),
        next_step=fill(advice.get("next_step"), next_step, facts=facts),
    )


def _likely_obstacle(finding: Finding, judgement: Judgement, rubric: Rubric) -> Incident | None:
    """The first unfinished cell after the last result found before this one, or else the first."""
    order = list(rubric.checks)
    cells = {each.check: each.cell for each in judgement.findings}
    reached = next(filter(None, map(cells.get, reversed(order[: order.index(finding.check)]))), 0)
    incidents = [each for each in judgement.incidents if each.breach != "training"]
    return next((each for each in incidents if each.cell >= reached), next(iter(incidents), None))


def describe_problems(
    judgement: Judgement, notebook: Notebook, rubric: Rubric
) -> tuple[Problem, ...]:
    return tuple(
        _problem(incident, notebook, rubric) for incident in judgement.incidents[:MAX_PROBLEMS]
    )


def _problem(incident: Incident, notebook: Notebook, rubric: Rubric) -> Problem:
    limits, say, raised = rubric.limits, rubric.messages, incident.raised
    kind: ProblemKind = "error"
    if incident.breach:
        by_breach: dict[str, tuple[ProblemKind, str, str]] = {
            "cell_timeout": ("timeout", f"{limits.cell_timeout:g} seconds", "time_next"),
            "timeout": ("timeout", f"{limits.timeout:g} seconds", "time_next"),
            "training": ("timeout", f"{limits.training or 0:g} s", "training_next"),
            "memory": ("memory", megabytes(limits.memory), "memory_next"),
            "disk": ("crash", megabytes(limits.disk), "crash_next"),
            "processes": ("crash", str(limits.processes), "crash_next"),
            "crash": ("crash", "", "crash_next"),
            "kernels": ("crash", "", "kernels_next"),
        }
        kind, limit, remedy = by_breach[incident.breach]
        message = fill(say[incident.breach], facts={"limit": limit})
    else:
        assert raised
        message = one_line(f"{raised.type}: {raised.message}".removesuffix(": "))
        remedy = _remedy(raised.type, raised.message, incident.cell, notebook)
    frames = raised.frames if raised else ()
    frames = frames or (
        Frame(file=f"<cell {incident.cell}>", line=incident.line or 1, function="<module>"),
    )
    here = [frame.line for frame in frames if frame.file == f"<cell {incident.cell}>"]
    return Problem(
        kind=kind,
        cell=incident.cell,
        line=here[0] if here else incident.line,
        message=message,
        title=fill(say["problem_title"], facts={"cell": incident.cell}),
        next_step=fill(say[remedy], facts={}),
        traceback=tuple(_frame(frame, notebook) for frame in frames),
    )


def _remedy(error: str, message: str, cell: int, notebook: Notebook) -> str:
    if error == "NameError" and (name := re.search(r"'(\w+)'", message)):
        definition = re.compile(
            rf"\b{name[1]}\b[\w, ]{{0,80}}=(?!=)|\b(def|class|import|as) {name[1]}\b"
        )
        if notebook.saved_out_of_order or any(map(definition.search, notebook.cells[cell:])):
            return "out_of_order_next"
    return {"StdinNotImplementedError": "input_next", "ModuleNotFoundError": "import_next"}.get(
        error, "error_next"
    )


def _frame(frame: Frame, notebook: Notebook) -> str:
    inside = "" if frame.function == "<module>" else f", in {frame.function}"
    if cell := re.fullmatch(r"<cell (\d{1,6})>", frame.file):
        code = _quoted_line(notebook, int(cell[1]), frame.line)
        return one_line(f"cell {cell[1]}, line {frame.line}{inside}: {code}")
    return one_line(f"{frame.file}, line {frame.line}{inside}")


def _quoted_line(notebook: Notebook, cell: int | None, line: int | None) -> str:
    return printable(source_line(notebook.cells, cell or 0, line or 0).strip()[:LONGEST_LINE])
