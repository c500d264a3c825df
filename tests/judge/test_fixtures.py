"""Every example submission gets the grade that it is labelled with."""

import json

import pytest
from helpers import COURSE, FIXTURES, checks_of, lost, needs_course_files, read_results, run_grade

from grader.rubric.loading import load_rubric

MISTAKES = json.loads((FIXTURES / "mistakes" / "labels.json").read_bytes())
RIGHT = sorted(path.stem for path in (FIXTURES / "right").glob("*.ipynb"))


def graded(folder, out, *arguments):
    done = run_grade(folder, *arguments, "--out", out)
    assert done.returncode == 0, done.stdout + done.stderr
    return read_results(out)


def disagreements(folder, results):
    found = []
    for name, label in json.loads((folder / "labels.json").read_bytes()).items():
        for id_, check in checks_of(results[name]).items():
            accused = check["diagnosis"] == "hard_coded" and label["group"] != "typed"
            wrong_points = (check["score"] < check["max_score"]) != (id_ in label["lost"])
            misnamed = label["diagnoses"].get(id_, check["diagnosis"]) != check["diagnosis"]
            if accused or (id_ not in label["either"] and (wrong_points or misnamed)):
                found.append((name, id_, check["status"], check["diagnosis"]))
    return found


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    return graded(FIXTURES / "mistakes", tmp_path_factory.mktemp("out"))


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    return graded(FIXTURES / "right", tmp_path_factory.mktemp("out"))


def test_there_is_a_fixture_for_every_diagnosis():
    assert MISTAKES.keys() == load_rubric().diagnoses.keys()


@pytest.mark.parametrize("diagnosis", MISTAKES)
def test_a_mistake_is_named_placed_and_charged_once(mistakes, diagnosis):
    label, result = MISTAKES[diagnosis], mistakes[diagnosis]
    assert lost(result) == {label["check"]: diagnosis}
    check = checks_of(result)[label["check"]]
    assert (check["status"], check["cell"]) == ("fail", label["cell"])
    assert all(check["feedback"].values())
    assert "{{" not in json.dumps(result)
    assert all(
        each["follows"] == [label["check"]]
        for each in result["checks"]
        if each["status"] == "carried"
    )


@pytest.mark.parametrize("name", RIGHT)
def test_any_right_way_is_right(right, name):
    required = [check for check in right[name]["checks"] if not check["extra_credit"]]
    assert {(check["status"], check["undecided"]) for check in required} == {("pass", False)}
    assert right[name]["problems"] == []


@pytest.mark.parametrize("name", ["class", "typical"])
def test_a_labelled_class(tmp_path, name):
    assert disagreements(FIXTURES / name, graded(FIXTURES / name, tmp_path)) == []


@needs_course_files
def test_the_labelled_names_notebooks(tmp_path):
    results = graded(
        FIXTURES / "names", tmp_path, "--rubric", "names", "--corpus", COURSE / "data" / "names.txt"
    )
    assert disagreements(FIXTURES / "names", results) == []


@needs_course_files
def test_the_course_submissions_and_solution_on_the_real_text(tmp_path):
    folder = COURSE / "submissions"
    results = graded(
        folder,
        tmp_path,
        COURSE / "seed" / "solution.ipynb",
        "--corpus",
        COURSE / "data" / "input.txt",
    )
    assert disagreements(folder, results) == []
    assert (results["solution"]["score"], results["solution"]["problems"]) == (105, [])
