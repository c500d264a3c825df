"""The output folder as the class's record: what later commands add, keep and refuse."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from stub_grading import contents, grade, save, scores, table, work

from grader.classroom.folder import ClassFolder
from grader.classroom.overrides import Decision

OVERRIDES = "student,check,points,comment\n"
HEAVY = "extends: default\nchecks: {loss: {points: 30}}\n"
BOOK = "Student,ID,Step 1 (8),Quiz (9)\nPoints Possible,,100,5\nAda L,11,,\nBao T,12,,\nCy Z,13,,\n"
CANVAS = {"lada_11_501_step1.ipynb": work("loss"), "tbao_12_502_step1.ipynb": work()}
LATE = {"zcy_LATE_13_601_step1.ipynb": work("counts")}
OLD = Path(__file__).with_name("0.1.1") / "out"


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("in/Lee.ipynb", work("loss"))
    save("in/ada.ipynb", work())
    save("submissions.zip", CANVAS)
    save("late.zip", LATE)
    save("book.csv", BOOK)


def booked():
    return [row["Step 1 (8)"] for row in table("graded/gradebook.csv")[1:]]


def test_late_work_is_added_by_all_that_the_first_command_said():
    save("mine.yaml", HEAVY)
    save("text.txt", "To be, or not to be.\n" * 100)
    options = ["--rubric=mine.yaml", "--corpus=text.txt", "--column=Step 1", "--no-cap"]
    grade("submissions.zip", "--gradebook=book.csv", "--timeout=77", *options)
    for name in ("submissions.zip", "mine.yaml", "text.txt", "book.csv"):
        os.remove(name)
    done = grade("late.zip")
    assert list(done.graded) == ["zcy_13"] and "Added (1): zcy_13" in done.said
    assert scores() == {"lada_11": 95, "tbao_12": 125, "zcy_13": 111}
    assert booked() == ["79.17", "104.17", "92.5"]
    assert len(table("graded/inputs.csv")) == len(zipfile.ZipFile("graded/feedback.zip").filelist)


def test_an_edit_of_the_rubric_regrades_everyone_from_the_kept_files():
    grade("in", "--rubric", save("mine.yaml", "extends: default\n"))
    shutil.rmtree("in")
    assert not grade().graded and len(grade("--regrade").graded) == 2
    save("mine.yaml", HEAVY)
    assert "Scores that changed (1): ada from 105 to 125" in grade().said
    assert scores() == {"Lee": 95, "ada": 125}


def test_another_assignment_is_refused_and_inherits_nothing():
    grade("in", "--overrides", save("mine.csv", f"{OVERRIDES}ada,total,1,\n"))
    before = contents(Path("graded"))
    done = grade("in", "--rubric=step2")
    assert done.status == 2 and "another assignment" in done.said
    assert contents(Path("graded")) == before


def test_a_rubric_of_another_title_needs_a_word():
    grade("in")
    rubric = save("mine.yaml", f"{HEAVY}title: Week 2\n")
    assert grade("--rubric", rubric).status == 2
    assert grade("--rubric", rubric, "--regrade").status == 0 and scores()["ada"] == 125


def test_next_weeks_download_does_not_replace_this_weeks():
    def download(week, *lost):
        names = (f"{name}_{at}_{week}0{at}_hw.ipynb" for at, name in enumerate("xyz", 1))
        return save("submissions.zip", dict.fromkeys(names, work(*lost)))

    grade(download(5))
    done = grade(download(6, "counts", "probabilities"))
    assert done.status == 2 and "3 of 3" in done.said and set(scores().values()) == {105}
    assert grade("submissions.zip", "--regrade").status == 0 and set(scores().values()) == {76}


@pytest.mark.parametrize("form", ["{}", "{}_1{}_assignsubmission_file"])
@pytest.mark.parametrize("inside", ["", "step1.ipynb"])
def test_one_students_folder_or_its_notebook_is_named_again(form, inside):
    ada, bao = (Path("class", form.format(name, at)) for at, name in enumerate(["Ada", "Bao"]))
    for folder in (ada, bao):
        save(folder / "step1.ipynb", work("loss"))
    grade("class")
    save(bao / "step1.ipynb", work())
    grade(bao / inside)
    assert list(scores().values()) == [95, 105]


def test_a_replacement_from_another_place_is_said_in_a_class_and_not_to_a_student():
    other = save("mail/ada.ipynb", work("loss"))
    grade("in/ada.ipynb")
    assert "earlier" not in grade(other).said.lower()
    grade("in")
    assert "If they are two people's" in grade(save(other, work("counts"))).said


def test_ids_stay_and_the_exit_status_is_about_what_was_named():
    save("in/broken.ipynb", "{")
    assert grade("in").status == 2
    assert grade(save("mail/LEE.ipynb", work("counts"))).status == 0
    assert scores() == {"Lee": 95, "ada": 105, "broken": None, "mail-LEE": 91}


def test_a_student_checks_one_notebook_after_another():
    save("mine.yaml", HEAVY)
    for arguments in (["--rubric=step2"], ["--rubric=mine.yaml"], [], []):
        done = grade("in/ada.ipynb", *arguments)
        assert done.status == 0 and done.said.endswith("Report: graded/ada/report.html\n")
    assert list(grade("in/Lee.ipynb").graded) == ["Lee"]
    assert json.loads(Path("graded/ada/result.json").read_bytes())["score"] == 105
    assert sorted(os.listdir("graded")) == [".record", "Lee", "ada"]


def test_no_stale_report_stays_beside_a_class():
    grade(save("trial.ipynb", work()), "--rubric=step2")
    assert "moved to graded/earlier: trial" in grade("in").said
    assert scores().keys() == {"Lee", "ada"} and Path("graded/earlier/trial/report.html").exists()


def test_a_submission_is_removed_and_comes_back_with_its_override():
    grade("in", "--overrides", save("mine.csv", f"{OVERRIDES}Lee,loss,4,\n"))
    assert "No longer in the class (1): Lee" in grade("--remove=Lee").said
    assert scores() == {"ada": 105}
    grade("in/Lee.ipynb")
    assert scores() == {"ada": 105, "Lee": 99}


def test_every_overrides_file_applies_and_the_later_word_counts():
    first = save("a.csv", f"{OVERRIDES}Lee,loss,4,\n")
    grade("in", "--overrides", first, "--overrides", save("b.csv", f"{OVERRIDES}ada,loss,1,\n"))
    assert scores() == {"Lee": 99, "ada": 96}
    save("graded/overrides.csv", f"{OVERRIDES}ada,counts,0,\nLee,loss,5,\n")
    grade("in/ada.ipynb")
    assert scores() == {"Lee": 100, "ada": 82}
    save(first, f"{OVERRIDES}Lee,loss,6,\n")
    os.remove("b.csv")
    assert "b.csv is gone" in grade().said
    assert scores() == {"Lee": 101, "ada": 82}


def test_an_override_for_an_earlier_attempt_is_put_up_for_review():
    grade("in")
    save("graded/overrides.csv", f"{OVERRIDES}Lee,loss,4,Half way\n")
    done = grade(save("in/Lee.ipynb", work()))
    assert "not applied: Lee (now attempt 2)" in done.said and scores()["Lee"] == 105
    folder = ClassFolder.open(Path("graded"))
    assert folder.rows()[1].reasons == (("earlier_decision", "loss"),)
    assert "Half way" not in Path("graded/Lee/report.html").read_text(encoding="utf-8")
    folder.decide([Decision("Lee", "loss")])
    assert not folder.rows()[1].flags
    grade(save("in/Lee.ipynb", work("loss")))
    assert folder.result("Lee").score == 99


def test_a_grade_without_a_file_gives_way_to_the_file():
    mine = save("mine.csv", f"{OVERRIDES}13,total,0,Nothing came\n")
    assert grade("submissions.zip", "--gradebook=book.csv", "--column=Step 1").status == 0
    grade("--overrides", mine)
    assert booked() == ["95", "100", "0"]
    assert "not applied: zcy_13" in grade("late.zip").said
    assert booked() == ["95", "100", "91"] and len(scores()) == 3


def test_late_work_costs_points_unless_the_total_is_set():
    late = "late: {percent_per_day: 10, due: 2026-10-03 23:59, timezone: UTC}"
    files = {f"HW_{name}_attempt_2026-10-04-08-00-00_a.ipynb": work("loss") for name in "xyz"}
    save("mine.csv", f"{OVERRIDES}y,loss,5,\nz,total,80,\n")
    rubric = save("mine.yaml", f"extends: default\n{late}\n")
    done = grade(save("bb.zip", files), "--rubric", rubric, "--overrides=mine.csv")
    assert scores() == {"x": 85.5, "y": 90, "z": 80} and "Late, with a penalty: x; y" in done.said


def test_hidden_checks_are_revealed_in_the_feedback_only_when_asked():
    def feedback():
        return zipfile.ZipFile("graded/feedback.zip").read("lada_11_501_feedback.ipynb")

    rubric = save("mine.yaml", "extends: default\nchecks: {loss: {hidden: true}}\n")
    grade("submissions.zip", "--rubric", rubric)
    assert b"A slip" not in feedback()
    grade("--reveal-hidden")
    grade("late.zip")
    assert b"A slip" in feedback()


def test_neighbours_come_only_with_trust():
    save("inbox/solution.py", "x = 1")
    notebook = save("inbox/one.ipynb", work("from solution import *"))
    done = grade(notebook)
    assert done.graded == {"one": ["one.ipynb"]} and "Zip the two together" in done.said
    assert grade(notebook, "--trust").graded == {"one": ["one.ipynb", "solution.py"]}


@pytest.mark.parametrize(
    "arguments",
    [
        "--junit in/Lee.ipynb in/ada.ipynb",
        "--summary in/Lee.ipynb in/ada.ipynb",
        "in --junit book.csv",
        "in --summary book.csv",
        "in --junit graded/index.html",
        "in --out has-grades",
        "in --out has-index",
        "in/ada.ipynb --out has-report",
        "submissions.zip --out has-book --gradebook has-book/gradebook.csv --column Quiz",
        "submissions.zip --out has-book --gradebook book.csv --column Quiz",
        "missing.ipynb",
    ],
)
def test_a_file_of_the_users_is_not_overwritten(tmp_path, arguments):
    save("has-grades/grades.csv", "name,grade\nAda,A\n")
    save("has-index/index.html", "<h1>My course</h1>")
    save("has-report/ada/report.html", "<h1>Ada's essay</h1>")
    save("has-book/gradebook.csv", BOOK)
    before = contents(tmp_path)
    done = grade(*arguments.split())
    assert (done.status, done.graded) == (2, {})
    assert contents(tmp_path) == before and not list(tmp_path.rglob(".record"))


def test_our_own_files_are_replaced_and_an_edited_one_is_kept():
    arguments = ["in", "--junit=junit.xml", "--summary=summary.md"]
    grade(*arguments)
    edited = save("graded/grades.csv", Path("graded/grades.csv").read_bytes() + b"My notes\n")
    edited = edited.read_bytes()
    assert grade(*arguments).status == 0
    assert contents(Path("graded/earlier")) == {Path("grades.csv"): edited}


@pytest.fixture
def old():
    """0.1.1 graded Di alone, and then the other three with a gradebook and overrides."""
    shutil.copytree(OLD, "graded")
    return {"eamesdi_15": 100, "lovelaceada_11": 97.5, "okaforchidi_13": 60, "tranbao_12": 100}


def test_a_folder_from_0_1_1_opens_whole(old):
    folder = ClassFolder.open(Path("graded"))
    assert {row.id: row.score for row in folder.rows()} == old
    assert [row.name for row in folder.state().absent] == ["Zed, Zoe"]
    folder.decide([Decision("lovelaceada_11", "loss", None)])
    folder.write_class_files()
    assert scores() == old | {"lovelaceada_11": 90}


def test_late_work_is_added_to_a_folder_from_0_1_1(old):
    grade(save("late.zip", {"zedzoe_LATE_14_700_step1.ipynb": work()}))
    assert scores() == old | {"zedzoe_14": 105}
    files = [{row["file"] for row in table(out / "inputs.csv")} for out in (OLD, Path("graded"))]
    assert files[0] < files[1]
    report = "lovelaceada_11/report.html"
    assert Path("graded", report).read_bytes() == (OLD / report).read_bytes()


@pytest.mark.parametrize(
    ("download", "file_id", "lost", "score"),
    [("submissions", 501, [], 97.5), ("again", 501, ["loss"], 97.5), ("submissions", 601, [], 100)],
)
def test_an_override_from_0_1_1_holds_only_for_the_same_work(old, download, file_id, lost, score):
    notebook = work(*lost, "trigram_loss", "trigram_val_loss")
    done = grade(save(f"{download}.zip", {f"lovelaceada_11_{file_id}_step1.ipynb": notebook}))
    assert scores() == old | {"lovelaceada_11": score}
    assert ("from 97.5 to 100" in done.said) == (score == 100)


def test_a_folder_from_0_1_1_is_not_mixed_with_another_rubric(old):
    done = grade("late.zip", "--rubric", save("mine.yaml", HEAVY))
    assert done.status == 2 and "name their files too" in done.said
    for path in Path("graded").glob("*/result.json"):
        save(path, json.dumps(json.loads(path.read_bytes()) | {"title": "My own"}))
    done = grade("late.zip")
    assert done.status == 2 and "'My own'" in done.said and "--rubric" in done.said
