"""Overrides: how they are read, stored and applied in a class's folder."""

import csv
import io
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_class import RUBRIC, hand_in, result, with_check, write_class
from stub_grading import save, scores, table

from grader.classroom.folder import ClassFolder
from grader.classroom.overrides import Decision, read_decisions
from grader.errors import UsageError
from grader.records.result import Doubt

CANVAS = [hand_in("ada", "lovelaceada", "11"), hand_in("bao", "tranbao", "12")]
BOOK = 'Student,ID,Step 1 (8)\nPoints Possible,,100\nAda Lovelace,11,\nBao Tran,12,\n"Zed, Z",14,\n'
HEADER = "student,check,points,comment\n"


def make(folder, rubric=RUBRIC):
    results = [result("ada", {"loss": "A slip"}, rubric), result("bao", None, rubric)]
    return write_class(folder / "out", results, rubric, CANVAS, save(folder / "book.csv", BOOK))


@pytest.fixture
def folder(tmp_path):
    return make(tmp_path)


@pytest.fixture(scope="module")
def roll(tmp_path_factory):
    return make(tmp_path_factory.mktemp("class")).state().roll


def booked(folder):
    folder.write_class_files()
    return [row["Step 1 (8)"] for row in table(folder.out / "gradebook.csv")[1:]]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Step 1 regrades\n\n", "sep=;\n"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    decimal=st.sampled_from(".,"),
    empty=st.sampled_from([[], [""] * 4]),
)
def test_overrides_read_alike_however_they_are_saved(
    tmp_path_factory, roll, delimiter, encoding, title, case, decimal, empty
):
    rows = [
        map(case, ["student", "check", "points", "comment"]),
        empty,
        [case("Lovelace, Ada"), case("loss"), f"7{decimal}5", "Très bien; see me, please"],
        ["12", case("total"), "80", ""],
        empty,
    ]
    csv.writer(buffer := io.StringIO(), delimiter=delimiter).writerows(rows)
    path = tmp_path_factory.mktemp("overrides") / "overrides.csv"
    path.write_bytes((title + buffer.getvalue()).encode(encoding))
    assert [decision for _, decision in read_decisions(path, roll)] == [
        Decision("ada", "loss", 7.5, "Très bien; see me, please"),
        Decision("bao", "total", 80),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("adda,loss,1,", "line 2: No submission is by 'adda'"),
        ("ada,los,1,", "no check 'los'"),
        ("ada,loss,11,", "from 0 to 10"),
        ("ada,loss,,", "from 0 to 10"),
        ("ada,loss,+2,", "the new score"),
        ("ada,loss,7,5", "write it as 7.5"),
        ("ada,loss,7,5,good", "write it as 7.5"),
        ('ada,loss,1,"see me\nbao,loss,2,', "line 2: A quote is opened"),
    ],
)
def test_a_wrong_override_is_refused_with_its_cause(tmp_path, roll, rows, cause):
    with pytest.raises(UsageError, match=cause):
        read_decisions(save(tmp_path / "mine.csv", f"{HEADER}{rows}\n"), roll)


@pytest.mark.parametrize("comment", ["=1+1", "5", '- a; "b",@c', "<b>é</b>"])
def test_a_decision_is_stored_as_it_was_made_and_shows_in_the_report(folder, comment):
    folder.decide([Decision("ada", "loss", 7, comment, "Kim")])
    [stored] = ClassFolder.open(folder.out).decisions("ada")
    assert [stored] == folder.decisions("ada")
    assert (stored.comment, stored.reviewer, stored.attempt) == (comment, "Kim", 1) and stored.time
    assert "changed from 0" in (folder.out / "ada/report.html").read_text(encoding="utf-8")
    assert not table(folder.out / "overrides.csv")[0]["comment"].startswith(("=", "-"))


def test_the_last_decision_counts_and_one_without_points_gives_the_computed_back(folder):
    seen = []
    for points in (7, 3, 7, None):
        folder.decide([Decision("ada", "loss", points)])
        seen.append(ClassFolder.open(folder.out).result("ada").score)
    assert seen == [102, 98, 102, 95]
    assert folder.rows()[0].decided == ("loss",) and not folder.rows()[0].overridden


def test_nothing_is_stored_of_a_batch_with_a_wrong_decision(folder):
    with pytest.raises(UsageError, match="from 0 to 10"):
        folder.decide([Decision("ada", "loss", 7), Decision("bao", "loss", float("nan"))])
    assert not (folder.out / "overrides.csv").exists()


def test_a_hand_edit_is_noticed_and_outlasts_a_decision(folder):
    typed = "Regrades\nstudent;check;points;comment;mine\nBao Tran;total;80,5;Très;private\n"
    save(folder.out / "overrides.csv", typed.encode("cp1252"))
    assert [row.score for row in folder.rows()] == [95, 80.5]
    folder.decide([Decision("ada", "loss", 1)])
    assert booked(ClassFolder.open(folder.out)) == ["96", "80.5", ""]
    assert (folder.out / "earlier/overrides.csv").read_bytes() == typed.encode("cp1252")


def test_reviewers_at_once_lose_nothing(folder):
    def review(check):
        own = ClassFolder.open(folder.out)
        for id_ in ("ada", "bao"):
            own.decide([Decision(id_, check, 0)])

    threads = [threading.Thread(target=review, args=[check]) for check in RUBRIC.checks]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    folder.write_class_files()
    assert scores(folder.out) == {"ada": 0, "bao": 0}


def test_a_student_with_no_file_is_given_a_grade_and_it_is_taken_back(folder):
    [absent] = folder.state().absent
    folder.decide([Decision(absent.id, "total", 70, "Oral exam")])
    assert booked(folder) == ["95", "100", "70"] and not folder.state().absent
    assert scores(folder.out)[absent.id] == 70
    folder.decide([Decision(absent.id, "total", None)])
    assert booked(folder) == ["95", "100", ""] and absent.id not in scores(folder.out)


def test_a_total_is_not_in_the_gradebook_until_its_written_question_is_marked(tmp_path):
    rubric = with_check(RUBRIC, "why", manual=True, prompt="Why?")
    folder = make(tmp_path, rubric)
    folder.decide([Decision("ada", "why", 4), Decision("bao", "why", None, "Come and see me")])
    assert booked(folder) == ["90", "", ""]
    assert [row["status"] for row in table(folder.out / "grades.csv")][:2] == [
        *("graded", "incomplete")
    ]


def test_the_report_explains_the_cap(folder):
    assert "Capped from 105 to 100" in folder.pages.report(folder.result("bao"))


def test_the_overview_stops_asking_once_a_doubt_is_decided(tmp_path):
    doubt = Doubt(kind="runner_up", check="loss", message="Two fit.")
    folder = write_class(tmp_path, [result(id_, review=(doubt,)) for id_ in "abcd"])
    folder.decide([Decision("a", "loss"), Decision("b", "total", 9), Decision("c", "counts")])
    [(_, rows)] = folder.overview().attention
    assert [row.id for row in rows] == ["c", "d"]


def test_points_for_a_check_called_total_do_not_become_the_whole_score(tmp_path):
    rubric = with_check(RUBRIC, "total", manual=True, prompt="How many are there in total?")
    folder = write_class(tmp_path, [result("ada", {}, rubric)], rubric)
    with pytest.raises(UsageError, match="another id"):
        folder.decide([Decision("ada", "total", 8)])
    assert folder.result("ada").score == 105
