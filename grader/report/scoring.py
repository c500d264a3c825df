"""Gives findings their points and their words, both from the rubric."""

from collections.abc import Sequence
from pathlib import Path

from grader import __version__
from grader.corpus import Corpus
from grader.files import one_line
from grader.intake.hand_in import HandIn
from grader.intake.notebook import Notebook
from grader.intake.submission import Submission
from grader.records.findings import Finding, Judgement
from grader.records.result import (
    CheckResult,
    Comparison,
    Feedback,
    Place,
    Problem,
    ProblemKind,
    Result,
    Student,
)
from grader.records.trace import Incident
from grader.report.exhibits import with_notebook
from grader.report.problems import (
    describe_problems,
    failure_at,
    quoted_line,
    start_of,
    what_happened,
)
from grader.report.review import reasons_to_review
from grader.rubric.schema import Rubric
from grader.rubric.wording import fill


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
    result = blank.model_copy(
        update={
            "score": total(checks),
            "checks": checks,
            "problems": describe_problems(judgement, checks, submission.notebook, rubric),
            "review": reasons_to_review(judgement, checks, submission.notebook, rubric),
            "file": submission.file,
            "other_notebooks": choice.others if choice else (),
            "notes": tuple(map(one_line, notes)),
        }
    )
    outputs = [judgement.outputs.get(at, "") for at, _ in enumerate(submission.notebook.cells, 1)]
    return with_notebook(result, submission.notebook, outputs, rubric)


def score_checks(
    judgement: Judgement, notebook: Notebook, rubric: Rubric
) -> tuple[CheckResult, ...]:
    findings = judgement.findings
    return tuple(
        _check(id_, [each for each in findings if each.check == id_], judgement, notebook, rubric)
        for id_ in rubric.computed_checks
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
    fix_at = None if worst.earned else worst.fix_at or _obstacle_at(worst, judgement, rubric)
    shown_at = fix_at or (worst.cell, worst.line)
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
        code=quoted_line(notebook, *shown_at) or None,
        follows=worst.follows,
        fix_at=Place(cell=fix_at[0], line=fix_at[1]) if fix_at else None,
        undecided=any(part.undecided for part in parts),
        note=_carried_note(worst, judgement, rubric) if worst.status == "carried" else None,
        feedback=None if worst.earned else _feedback(worst, judgement, rubric),
        values=tuple(
            Comparison(
                label=part.part.capitalize() or criterion.title,
                yours=part.facts.get("yours"),
                checkpoint=part.facts["checkpoint"],
                gap=part.gap,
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
    fix_at = finding.fix_at or _obstacle_at(finding, judgement, rubric)
    place = [f"Task {criterion.task}"] if criterion.task else []
    place += [f"code cell {fix_at[0]}", f"line {fix_at[1]}"] if fix_at else []
    place += (
        [one_line(finding.name)] if finding.name and fix_at == (finding.cell, finding.line) else []
    )
    advice = dict(rubric.diagnoses.get(finding.diagnosis or "", {}))
    titles = [advice.get("title"), say["wrong_title"]]
    remark = say.get(f"remark_{facts.get('remark')}")
    observed = [
        advice.get("observed"),
        remark,
        say["wrong_table"],
        say["wrong_number"],
        say["wrong_value"],
    ]
    causes = [advice.get("cause"), say.get(f"hint_{facts.get('hint')}"), say["wrong_cause"]]
    if failure := failure_at(finding.failed_at, judgement):
        facts |= {**failure.facts, "error": what_happened(failure.incident, rubric)}
        titles, observed = [say["failed_title"]], [say["failed"]]
        causes = [say.get(f"hint_{failure.hint}"), causes[1], say["failed_cause"]]
    elif finding.status == "missing":
        titles, observed = [say["missing_title"]], [remark, say["missing_number"], say["missing"]]
        causes = [say["missing_cause"] if judgement.is_complete else say["missing_evidence"]]
        if incident := _obstacle(finding, judgement, rubric):
            causes = [say["missing_after_limit" if incident.breach else "missing_after_problem"]]
            facts["cell"] = str(incident.cell)
        elif finding.fix_at:
            causes, facts["cell"] = [say["missing_after_problem"]], str(finding.fix_at[0])
    return Feedback(
        title=fill(*titles, facts=facts),
        where=", ".join(place),
        observed=fill(*observed, facts=facts),
        cause=fill(*causes, facts=facts),
        next_step=fill(advice.get("next_step"), criterion.next_step, facts=facts),
    )


def _obstacle(finding: Finding, judgement: Judgement, rubric: Rubric) -> Incident | None:
    """Code that never ran has no lineage. This is such code, after the last result before this."""
    order = list(rubric.checks)
    cells = {each.check: each.cell for each in judgement.findings if each.earned}
    reached = next(filter(None, map(cells.get, reversed(order[: order.index(finding.check)]))), 0)
    incidents = [each.incident for each in judgement.failures]
    unrun = [each for each in incidents if each.line is None or each.breach]
    if rubric.checks[finding.check].extra_credit:
        return next((each for each in unrun if each.cell >= reached), None)
    return next((each for each in unrun if each.cell >= reached), next(iter(unrun), None))


def _obstacle_at(finding: Finding, judgement: Judgement, rubric: Rubric) -> tuple[int, int] | None:
    incident = _obstacle(finding, judgement, rubric) if finding.status == "missing" else None
    return start_of(incident) if incident else None
