"""Results and hand-ins that no notebook was run for."""

from grader.classroom.folder import ClassFolder
from grader.classroom.record import ClassRecord, Graded, Settings, Store
from grader.intake.entries import Entry
from grader.intake.hand_in import HandIn
from grader.intake.kept import keep
from grader.records.result import Cell, CheckResult, Feedback, Place, Question, Result, Student
from grader.rubric.loading import load_rubric
from grader.rubric.schema import Criterion

RUBRIC = load_rubric()
NOTEBOOK = (
    Cell(kind="markdown", source="# Mine"),
    Cell(kind="code", source="a = 1"),
    Cell(kind="code", source="b = 2"),
)


def with_check(rubric, id_, **fields):
    check = rubric.checks.get(id_) or Criterion(title=id_, points=10)
    checks = rubric.checks | {id_: check.model_copy(update=fields)}
    return rubric.model_copy(update={"checks": checks})


def hand_in(id_, name=None, *ids, **fields):
    students = (Student(name=name, ids=ids),) if name else ()
    return HandIn(id=id_, label=id_, students=students, **fields)


def result(id_, lost=None, rubric=RUBRIC, **fields):
    """`lost` gives the title of each lost check's mistake. One that ends in `?` is unnamed."""
    checks = tuple(_check(*each, (lost or {}).get(each[0])) for each in rubric.checks.items())
    usual = {"score": sum(check.score for check in checks), "checks": checks, "notebook": NOTEBOOK}
    return Result(
        submission=id_,
        max_score=rubric.max_score,
        title=rubric.title,
        file="step1.ipynb",
        text_sha256="0" * 64,
        stand_in=False,
        grader_version="0",
        **usual | fields,
    )


def write_class(out, results, rubric=RUBRIC, hand_ins=None, gradebook=None):
    """An output folder that holds these results. `gradebook` is the path of an export."""
    store, given = Store(out), {each.id: each for each in hand_ins or ()}
    graded = {}
    for each in results:
        id_ = each.submission
        file = Entry((each.file,), f"{id_}/{each.file}", 2, lambda: b"{}")
        own = given.get(id_) or HandIn(id=id_, label=id_, students=each.students)
        kept = keep(own.replace(entries=(file,)), store.copies, rubric.limits)
        graded[id_] = Graded(hand_in=kept, result=store.keep_result(each))
    settings = Settings(
        rubric=store.keep_rubric(rubric),
        gradebook=gradebook and store.keep(gradebook.read_bytes()),
    )
    store.write(ClassRecord(settings=settings, is_class=True, graded=graded))
    return ClassFolder.open(out)


def _check(id_, criterion, mistake):
    fields = {"status": "pass", "score": criterion.points}
    if criterion.manual:
        fields = {"status": "manual", "score": 0, "question": Question(prompt="", answer=None)}
    elif mistake:
        words = dict.fromkeys(("where", "observed", "cause", "next_step"), f"About {mistake}")
        fields = {
            "status": "fail",
            "score": 0,
            "diagnosis": None if mistake.endswith("?") else "named",
            "cell": 2,
            "fix_at": Place(cell=1, line=1),
            "feedback": Feedback(title=mistake, **words),
        }
    return CheckResult(
        id=id_,
        task=criterion.task,
        title=criterion.title,
        max_score=criterion.points,
        extra_credit=criterion.extra_credit,
        **fields,
    )
