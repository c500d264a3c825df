"""Whether a later command brings the same student, and the same assignment."""

import errno
import json
import os
import shutil
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest
from stub_grading import contents, grade, save, scores, work

from grader.classroom.folder import ClassFolder
from grader.classroom.overrides import Decision

OVERRIDES = "student,check,points,comment\n"


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(save(tmp_path / "course" / "notes.txt", "Name\nAda\n").parent)
    save("in/Lee.ipynb", work("loss"))
    save("in/kim.ipynb", work())
    save("ada/step1.ipynb", work("loss"))
    save("bo/step1.ipynb", work("counts"))


def reports():
    paths = Path("graded").glob("*/result.json")
    return {path.parent.name: json.loads(path.read_bytes())["score"] for path in paths}


@pytest.mark.parametrize("inside", ["", "step1.ipynb"])
def test_two_peoples_files_of_one_name_both_count_in_a_class(inside):
    grade("in")
    grade(Path("ada", inside))
    assert "Added beside" in grade(Path("bo", inside)).said
    assert scores() == {"Lee": 95, "kim": 105, "step1": 95, "bo-step1": 91}
    assert "Added beside" not in grade("--remove=step1").said


def test_a_file_is_known_by_its_place_however_it_is_named():
    grade("ada/step1.ipynb", "bo/step1.ipynb", Path("bo/step1.ipynb").resolve())
    os.symlink("ada", "link")
    assert "earlier" not in grade(save("link/step1.ipynb", work())).said
    with chdir("bo"):
        grade(save("step1.ipynb", work("loss")), "--out=../graded")
    assert scores() == {"ada-step1": 105, "bo-step1": 95}


def test_a_name_that_others_use_too_stands_for_nobody():
    shutil.copytree("ada", "in/ada")
    save("in/step1.ipynb", work())
    grade("in")
    grade("bo/step1.ipynb")
    assert scores() == {"Lee": 95, "kim": 105, "ada": 95, "step1": 105, "bo-step1": 91}


def test_a_name_on_the_roster_stands_for_that_student():
    grade(save("monday/ada.ipynb", work("loss")), "--roster=notes.txt")
    grade(save("friday/ada.ipynb", work()))
    assert scores() == {"ada": 105}


def test_without_a_class_the_last_notebook_has_the_short_name_and_none_is_lost():
    grade("ada/step1.ipynb")
    grade("bo/step1.ipynb")
    assert reports() == {"step1": 91, "ada-step1": 95}
    grade("ada/step1.ipynb")
    assert reports() == {"step1": 95, "bo-step1": 91}
    grade(save("other/STEP1.ipynb", work()))
    grade("in")
    assert scores() == {"step1": 95, "bo-step1": 91, "other-STEP1": 105, "Lee": 95, "kim": 105}


def test_an_override_on_a_lone_notebook_does_not_pass_to_its_next_attempt():
    grade("in/Lee.ipynb")
    save("graded/overrides.csv", f"{OVERRIDES}Lee,loss,4,\n")
    assert "not applied" in grade(save("in/Lee.ipynb", work())).said
    assert scores() == {"Lee": 105}


DOWNLOADS = {
    "canvas": "s{who}_{who}_{week}0{who}_hw.ipynb",
    "moodle": "Student {who}_{week}{who}_assignsubmission_file/hw.ipynb",
    "blackboard": "Step {week}_s{who}_attempt_2026-10-0{week}-08-00-00_hw.ipynb",
    "brightspace": "{who}-80{week} - Student {who} - Oct {week}, 2026 1205 PM - hw.ipynb",
}


def download(platform, week, people):
    names = (DOWNLOADS[platform].format(who=who, week=week) for who in range(1, people + 1))
    return save("submissions.zip", dict.fromkeys(names, work(mark=week)))


@pytest.mark.parametrize("week", [4, 6])
@pytest.mark.parametrize(
    ("platform", "people"), [("canvas", 6), ("moodle", 2), ("blackboard", 1), ("brightspace", 1)]
)
def test_another_weeks_download_is_refused_though_it_scores_as_well(platform, people, week):
    grade(download(platform, 5, 5))
    before = contents(Path("graded"))
    done = grade(download(platform, week, people))
    assert (done.status, done.graded) == (2, {}) and "another assignment" in done.said
    assert contents(Path("graded")) == before
    assert "Added (1)" in grade(download(platform, 5, 6)).said


def test_another_gradescope_export_is_refused():
    def export(number):
        about = "submission_1: {':created_at': '2026-10-03 08:00', ':submitters': [{':name': A}]}"
        files = {"submission_metadata.yml": about, "submission_1/hw.ipynb": work()}
        return save("a.zip", {f"assignment_{number}_export/{k}": v for k, v in files.items()})

    assert [grade(export(number)).status for number in (71, 71, 72)] == [0, 0, 2]


def test_a_renamed_assignment_keeps_its_students():
    grade(download("blackboard", 5, 2))
    assert "New attempts (2)" in grade(download("blackboard", 6, 2), "--regrade").said
    assert scores().keys() == {"s1", "s2"}


def test_the_course_moves_with_its_rubric_overrides_and_students():
    save("mine.yaml", "extends: default\n")
    save("mine.csv", f"{OVERRIDES}ada-step1,loss,4,\n")
    grade("ada/step1.ipynb", "bo/step1.ipynb", "--rubric=mine.yaml", "--overrides=mine.csv")
    os.rename(Path.cwd(), "../moved")
    save("mine.yaml", "extends: default\nchecks: {loss: {points: 30}}\n")
    save("mine.csv", f"{OVERRIDES}ada-step1,loss,5,\n")
    assert "gone" not in grade(save("bo/step1.ipynb", work())).said
    assert scores() == {"ada-step1": 100, "bo-step1": 125}


def test_a_copy_of_the_course_says_whose_overrides_it_reads():
    grade("in", "--overrides", save("mine.csv", f"{OVERRIDES}Lee,loss,4,\n"))
    with chdir(shutil.copytree(".", "../copy")):
        save("mine.csv", OVERRIDES)
        assert "If you mean" in grade().said and scores()["Lee"] == 99
        assert "If you mean" not in grade("--overrides=mine.csv").said and scores()["Lee"] == 95


def test_an_overrides_file_is_taken_out():
    grade("in", "--overrides", save("mine.csv", f"{OVERRIDES}Lee,loss,4,\n"))
    os.remove("mine.csv")
    assert "--remove" in grade().said and scores()["Lee"] == 99
    assert grade("--remove=mine.csv").status == 0 and scores()["Lee"] == 95


def test_a_linked_overrides_file_stays_linked():
    grade("in")
    os.symlink(save("shared.csv", OVERRIDES).resolve(), "graded/overrides.csv")
    ClassFolder.open(Path("graded")).decide([Decision("Lee", "loss", 4)])
    save("shared.csv", Path("shared.csv").read_bytes() + b"kim,loss,1\n")
    grade()
    assert scores() == {"Lee": 99, "kim": 96}


def test_a_summary_is_not_added_to_a_roster_or_a_text():
    assert grade("in", "--summary=notes.txt").status == 2
    assert [grade("in", "--summary=new.txt").status for _ in range(2)] == [0, 0]


def test_a_full_disk_is_named_and_the_same_command_goes_on():
    grade("in")
    with patch("os.replace", side_effect=OSError(errno.ENOSPC, "No space")):
        done = grade("ada/step1.ipynb")
    assert done.status == 3 and "disk is full" in done.said
    assert "Added (1)" in grade("ada/step1.ipynb").said


def as_from_0_1_1():
    """Its reports and class files are a subset of today's."""
    shutil.rmtree("graded/.record")


def test_a_file_that_0_1_1_graded_keeps_its_id():
    grade("ada/step1.ipynb", "bo/step1.ipynb", "in")
    as_from_0_1_1()
    grade(Path("ada/step1.ipynb").resolve())
    assert "Added beside" in grade("in", save("late/Lee.ipynb", work())).said
    assert scores().keys() == {"ada-step1", "bo-step1", "Lee", "late-Lee", "kim"}


def test_a_report_that_0_1_1_left_under_a_former_id_is_no_student():
    grade("in", "--out=first")
    grade("in", save("late/Lee.ipynb", work()))
    shutil.copytree("first/Lee", "graded/Lee")
    as_from_0_1_1()
    assert "moved to graded/earlier: Lee" in grade().said
    assert scores().keys() == {"in-Lee", "late-Lee", "kim"}


def test_another_assignments_export_is_not_filled_in_unasked():
    grade("in", "--gradebook", save("book.csv", "Student,ID,Step 1 (8)\nLee,1,\n"))
    done = grade("--gradebook", save("book.csv", "Student,ID,Step 2 (9)\nLee,1,\n"))
    assert done.status == 2 and "'Step 1 (8)'" in done.said
    assert grade("--gradebook=book.csv", "--column=Step 2").status == 0


def test_next_terms_class_is_not_added_to_this_one():
    grade("in", "--corpus", save("this.txt", "To be, or not to be.\n" * 100))
    assert grade("ada/step1.ipynb", "--corpus=this.txt").status == 0
    done = grade("bo", "--corpus", save("next.txt", "That is the question.\n" * 100))
    assert done.status == 2 and "another text" in done.said


def test_a_named_folder_is_the_students_whose_name_it_has():
    save("ada/helpers.py", "x = 1")
    done = grade("ada", "bo", "--roster", save("roster.csv", "Name,ID\nAda L,ada\nBo T,bo\n"))
    assert done.graded == {"ada": ["helpers.py", "step1.ipynb"], "bo": ["step1.ipynb"]}


def test_a_copy_without_hidden_files_drops_no_override():
    grade("in", "--overrides", save("mine.csv", f"{OVERRIDES}Lee,loss,4,\n"))
    as_from_0_1_1()
    assert grade().status == 2
    assert grade("--overrides=mine.csv").status == 0 and scores()["Lee"] == 99


def test_no_feedback_stays_for_a_student_who_was_taken_out():
    grade(download("canvas", 5, 1), "in")
    grade("--remove=s1_1")
    assert not Path("graded/feedback.zip").exists()


def test_a_new_attempt_does_not_pass_for_on_time_by_an_old_worksheet():
    late = "late: {percent_per_day: 10, due: 2026-10-03 23:59, timezone: UTC}"
    sheet = save(
        "sheet.csv", "Identifier,Full name,Handed in\nParticipant 1,Ada,2026-10-02 08:00\n"
    )
    name, rubric = "Ada_1_assignsubmission_file/a.ipynb", f"extends: default\n{late}\n"
    grade(
        save("a.zip", {name: work("loss")}), "--roster", sheet, "--rubric", save("r.yaml", rubric)
    )
    assert "timed by their earlier attempt" in grade(save("a.zip", {name: work()})).said


def test_one_who_was_taken_out_before_being_graded_can_come_back():
    grade("in", "--remove=kim")
    grade(save("in/kim.ipynb", work("counts")))
    assert scores() == {"Lee": 95, "kim": 91}
