"""The reasons why a person should look at a grade."""

from collections.abc import Sequence

from grader.intake.notebook import Notebook
from grader.records.findings import Judgement
from grader.records.result import CheckResult, Doubt
from grader.report.problems import failure_at, what_happened
from grader.rubric.schema import Rubric
from grader.rubric.wording import fill


def reasons_to_review(
    judgement: Judgement, checks: Sequence[CheckResult], notebook: Notebook, rubric: Rubric
) -> tuple[Doubt, ...]:
    reasons: dict[tuple[str, str | None], str] = {}
    required = {each.id for each in checks if not each.extra_credit}
    for finding in judgement.findings:
        is_idle = finding.doubt == "unplaced" and finding.check not in required
        if finding.check in rubric.checks and finding.doubt and not is_idle:
            reasons[finding.doubt, finding.check] = ""
        failure = failure_at(finding.failed_at, judgement)
        if finding.check in rubric.checks and failure and failure.hint == "import":
            reasons["package", finding.check] = what_happened(failure.incident, rubric)
    if any(check.lost and not check.extra_credit for check in checks):
        if not any(map(str.strip, notebook.cells)):
            reasons["no_code", None] = ""
        if not judgement.is_complete:
            reasons["lost_evidence", None] = ""
        for each in judgement.failures:
            if each.incident.breach:
                reasons["limit", None] = what_happened(each.incident, rubric)
    return tuple(
        Doubt(
            kind=kind,
            check=id_,
            message=fill(
                rubric.messages.get(f"doubt_{kind}"),
                kind,
                facts={"title": rubric.checks[id_].title if id_ else "", "detail": detail},
            ),
        )
        for (kind, id_), detail in reasons.items()
    )
