import pytest
from judge.grading import Grader, made_up_play

from grader.run.launcher import Launcher


@pytest.fixture(scope="module")
def launcher():
    with Launcher() as started:
        yield started


@pytest.fixture(scope="module")
def grade(launcher, tmp_path_factory):
    """Grades a list of cells on the short made-up text."""
    return Grader(launcher, tmp_path_factory.mktemp("short"), made_up_play())


@pytest.fixture(scope="module")
def grade_on_course(launcher, tmp_path_factory):
    """For notebooks that hold the published figures."""
    return Grader(launcher, tmp_path_factory.mktemp("course"))
