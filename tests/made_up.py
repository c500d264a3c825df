"""Results that no kernel made, for the tests of what is done with one."""

from grader.records.result import Cell, CheckResult, Feedback, Result
from grader.rubric.loading import load_rubric

RUBRIC = load_rubric()


def check(id_, status="pass", **fields):
    criterion, earned = RUBRIC.checks[id_], status in ("pass", "carried")
    words = {name: f"{name} of {id_}" for name in Feedback.model_fields}
    usual = {
        "task": criterion.task,
        "title": criterion.title,
        "score": criterion.points * earned,
        "max_score": criterion.points,
        "extra_credit": criterion.extra_credit,
        "feedback": None if earned else Feedback(**words),
    }
    return CheckResult(id=id_, status=status, **usual | fields)


def result(*changed, cells=(), **fields):
    """Every check of the default rubric passes, but for those given."""
    checks = {id_: check(id_) for id_ in RUBRIC.checks} | {each.id: each for each in changed}
    usual = {
        "submission": "ada",
        "score": sum(each.score for each in checks.values()),
        "max_score": RUBRIC.max_score,
        "checks": tuple(checks.values()),
        "notebook": tuple(Cell(kind="code", source=source) for source in cells),
        "title": RUBRIC.title,
        "file": "ada.ipynb",
        "text_sha256": "0" * 64,
        "stand_in": False,
        "grader_version": "0",
    }
    return Result(**usual | fields)


def hiding(*ids):
    hidden = {id_: RUBRIC.checks[id_].model_copy(update={"hidden": True}) for id_ in ids}
    return RUBRIC.model_copy(update={"checks": RUBRIC.checks | hidden})
