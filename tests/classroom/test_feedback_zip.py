"""feedback.zip, read as Canvas and Moodle read it."""

import io
import re
import zipfile

import nbformat
import pytest
from made_up_class import RUBRIC, hand_in, result, with_check, write_class

from grader.classroom.feedback import Feedback
from grader.classroom.matching import match
from grader.classroom.roster import read_people
from grader.report.pages import Pages

HIDING = with_check(RUBRIC, "loss", hidden=True)
PAGES = Pages(HIDING)


def canvas(name, user, **files):
    ids = tuple((f"work.{suffix}", id_) for suffix, id_ in files.items())
    return hand_in(f"{name}_{user}", name, user, platform="canvas", file_ids=ids)


def moodle(name, number):
    return hand_in(f"{name}_{number}", name, f"Participant {number}", platform="moodle")


@pytest.fixture
def write(tmp_path):
    def run(hand_ins, matched=None, mistake="Swapped", reveal=False, changed=()):
        def result_of(id_):
            return result(id_, {"counts": f"{mistake} by {id_}", "loss": "Secret"})

        target = tmp_path / "feedback.zip"
        feedback = Feedback(hand_ins, matched or {}, HIDING, reveal)
        stamps = {each.id: str(each.id in changed) for each in hand_ins}
        target.write_bytes(feedback.zipped(result_of, PAGES, stamps, target))
        notes = feedback.notes(target)
        with zipfile.ZipFile(target) as archive:
            return {name: archive.read(name) for name in archive.namelist()}, "\n".join(notes)

    return run


def test_canvas_finds_the_student_and_the_file_and_gets_a_notebook(write):
    files, _ = write([canvas("team_7", "1001", pdf=90000, ipynb=90001)])
    [(name, content)] = files.items()
    assert [part for part in name.split("_")[:-1] if part.isdigit()] == ["1001", "90001"]
    nbformat.validate(notebook := nbformat.reads(content, 4))
    sources = [cell.source for cell in notebook.cells]
    assert "Swapped by team_7_1001" in sources[0]
    assert "Swapped" in sources[sources.index("a = 1") + 1]


def test_canvas_feedback_opens_as_whatever_was_handed_in(write):
    files, notes = write(
        [canvas("anon", "aB3", zip=501), canvas("b", "2", py=502), canvas("c", "3", pdf=503)]
    )
    assert zipfile.ZipFile(io.BytesIO(files["anon_aB3_501_feedback.zip"])).namelist() == [
        "feedback.html"
    ]
    compile(files["b_2_502_feedback.py"], "feedback", "exec")
    assert len(files) == 2 and "by hand: c_3" in notes


@pytest.mark.parametrize("student", [canvas("ada", "1", ipynb=501), moodle("Ada_L", 11)])
def test_hidden_checks_stay_hidden_until_they_are_revealed(write, student):
    [hidden], [shown] = (write([student], reveal=each)[0].values() for each in (False, True))
    assert b"Swapped" in hidden and b"Secret" not in hidden and b"Secret" in shown


def test_each_member_of_a_moodle_group_gets_a_folder_and_no_one_else(write, tmp_path):
    (path := tmp_path / "sheet.csv").write_text(
        "Identifier,Group\nParticipant 11,A_1\nParticipant 12,B\nParticipant 13,A_1\n"
    )
    hand_ins = [moodle("A_1", 12), moodle("Gone", 11)]
    files, notes = write(hand_ins, match(read_people(path)[1], hand_ins))
    numbers = [re.fullmatch(r"[^_]+_(\d+)_assignsubmission_file/.+", name)[1] for name in files]
    assert numbers == ["11", "13"]
    assert all(b"Swapped by A_1" in content for content in files.values())
    assert "by hand: Gone_11" in notes


def test_only_what_changed_is_made_again(write):
    hand_ins = [moodle("Ada", 11), moodle("Bao", 12), moodle("Cy", 13)]
    write(hand_ins[:2])
    files, _ = write(hand_ins, mistake="Newer", changed={"Bao_12"})
    assert [b"Newer" in content for content in files.values()] == [False, True, True]


def test_other_platforms_get_none(tmp_path):
    write_class(tmp_path, [result("ada")]).write_class_files()
    assert (tmp_path / "grades.csv").exists() and not (tmp_path / "feedback.zip").exists()
