"""Nothing that a student is sent depends on how the hidden checks went."""

from hypothesis import given
from hypothesis import strategies as st
from made_up import RUBRIC, check, hiding, result

from grader.records.result import Adjustment, Doubt, Place, Problem
from grader.report.hiding import without_hidden

HIDING = hiding("counts", "val_loss")


def outcome(counts, val_loss):
    wrong = counts in ("fail", "missing")
    carried = {"status": "carried", "follows": ("counts",), "note": "Given counts"} if wrong else {}
    graded = result(
        check("counts", counts, fix_at=Place(cell=1, line=1) if wrong else None),
        check("val_loss", val_loss),
        check("probabilities", **carried),
        check("sample", "fail"),
        problems=(Problem(kind="error", message="Oh", costs=("counts",) * wrong),),
        review=(Doubt(kind="close", check="counts", message="Look"),) * wrong,
    )
    late = Adjustment(before=graded.score, after=graded.score / 2, comment="Late.", kind="late")
    cap = Adjustment(before=graded.score, after=90, comment="Capped.", kind="cap")
    return graded.model_copy(update={"adjustments": (late, *[cap] * (graded.score > 90))})


@given(*[st.sampled_from(["pass", "carried", "fail", "missing"])] * 2)
def test_every_outcome_of_the_hidden_checks_looks_the_same(counts, val_loss):
    shown = without_hidden(outcome(counts, val_loss), HIDING)
    assert shown == without_hidden(outcome("pass", "pass"), HIDING)
    assert (shown.score, shown.max_score, shown.withheld) == (73, 77, 2)
    assert shown.notes == ("Late.",)


def test_with_nothing_hidden_only_what_is_for_staff_goes():
    whole = outcome("fail", "pass")
    assert without_hidden(whole, RUBRIC) == whole.model_copy(update={"review": ()})


def test_no_grade_does_not_become_a_zero():
    assert without_hidden(result(score=None, checks=()), HIDING).score is None
