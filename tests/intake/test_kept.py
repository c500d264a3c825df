"""Hand-ins across commands: kept, read back and merged."""

import shutil
import zipfile
from pathlib import Path

import pytest
from helpers import notebook_bytes
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import GraderError
from grader.intake.collecting import collect
from grader.intake.hand_in import REPLACED_BY_NAME, HandIn
from grader.intake.kept import Kept, keep, merge, restore
from grader.intake.submission import open_submission
from grader.rubric.loading import load_rubric

RUBRIC = load_rubric()


class Course:
    def __init__(self, folder):
        self.folder, self.copies, self.kept = folder, folder / "copies", []

    def add(self, download, files):
        """Each file is a notebook whose one cell is the given number, or the given bytes."""
        path = self.folder / download
        files = {
            name: mark if isinstance(mark, bytes) else notebook_bytes([str(mark)])
            for name, mark in files.items()
        }
        if download.endswith(".zip"):
            with zipfile.ZipFile(path, "w") as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
        else:
            path.mkdir()
            for name, content in files.items():
                (path / name).write_bytes(content)
        earlier = [restore(each, self.copies) for each in self.kept]
        new = collect([path], 10**6, earlier=earlier).hand_ins
        merged = merge(self.kept, [keep(each, self.copies, RUBRIC.limits) for each in new])
        self.kept = [Kept.model_validate_json(each.model_dump_json()) for each in merged.hand_ins]
        (shutil.rmtree if path.is_dir() else type(path).unlink)(path)
        return merged

    def marks(self):
        opened = {
            each.id: open_submission(restore(each, self.copies), RUBRIC.text, RUBRIC.limits)
            for each in self.kept
        }
        return {id_: int(each.notebook.cells[0]) for id_, each in opened.items()}


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


def test_a_newcomer_never_takes_an_id(course):
    course.add("in", {"Lee.ipynb": 1, "ada.ipynb": 2})
    assert course.add("late", {"LEE.ipynb": 3}).added == ["late-LEE"]
    assert course.add("late", {"LEE.ipynb": 4}).replaced == ["late-LEE"]
    assert course.marks() == {"Lee": 1, "ada": 2, "late-LEE": 4}


def test_the_first_download_again_does_not_undo_a_resubmission(course):
    first = {"ada.ipynb": 1, "bao.ipynb": 2}
    course.add("in", first)
    course.add("late", {"ada.ipynb": 3})
    merged = course.add("in", first)
    assert (merged.older, merged.unchanged) == (["ada"], ["bao"])
    assert course.marks() == {"ada": 3, "bao": 2}
    assert course.kept[0].doubts == (REPLACED_BY_NAME,)
    assert [each.endswith("ada.ipynb") for each in course.kept[0].superseded] == [True]


def test_a_student_may_go_back_to_an_earlier_version(course):
    for mark in (1, 2, 1):
        course.add("in", {"ada.ipynb": mark})
        assert course.marks() == {"ada": mark}


def test_a_printout_in_a_later_download_replaces_nothing(course):
    course.add("a.zip", {"ada_1_501_s.ipynb": 1, "bao_2_502_s.ipynb": 2})
    course.add("b.zip", {"ada_1_600_s.pdf": b"%PDF"})
    assert course.marks() == {"ada_1": 1, "bao_2": 2}


def test_a_lone_blackboard_student_keeps_their_username(course):
    name = "Step_1_{}_attempt_2026-10-0{}-08-46-22_s.ipynb".format
    course.add("a.zip", {name("a_love", 3): 1, name("btran", 3): 2})
    course.add("b.zip", {name("a_love", 4): 3})
    assert course.marks() == {"a_love": 3, "btran": 2}
    assert course.kept[0].students[0].ids == ("a_love",)


def test_a_hand_in_that_is_known_only_by_its_id_is_found_again(course):
    course.kept = [keep(HandIn(id="ada_1", label="old"), course.copies, RUBRIC.limits)]
    merged = course.add("a.zip", {"ada_1_501_s.ipynb": 1, "bao_2_502_s.ipynb": 2})
    assert (merged.replaced, merged.added) == (["ada_1"], ["bao_2"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.dictionaries(st.integers(1, 3), st.integers(0, 9), min_size=1), min_size=1, max_size=4
    )
)
def test_in_whatever_order_downloads_come_the_latest_attempt_counts(tmp_path_factory, downloads):
    course, latest = Course(tmp_path_factory.mktemp("course")), {}
    for at, attempts in enumerate(downloads):
        files = {
            f"s{user}_{user}_{5000 + 10 * n + user}_a.ipynb": n for user, n in attempts.items()
        }
        course.add(f"{at}.zip", files)
        for user, n in attempts.items():
            latest[f"s{user}_{user}"] = max(n, latest.get(f"s{user}_{user}", 0))
        assert course.marks() == latest


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_copy_is_our_fault_and_not_a_module_that_the_student_left_out(tmp_path, harm):
    course = Course(tmp_path)
    own = "Ada_1_assignsubmission_file"
    course.add("class.zip", {f"{own}/step1.ipynb": 1, f"{own}/helpers.py": b"x = 1"})
    [kept] = course.kept
    [module] = [each for each in kept.files if each.parts == ("helpers.py",)]
    harm(course.copies / module.folder / module.sha256)
    with pytest.raises(GraderError, match="Name the hand-in again"):
        course.marks()
