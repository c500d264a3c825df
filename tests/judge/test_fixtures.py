"""Every example submission gets the grade that it is labelled with. See fixtures/README.md."""

import json
from functools import cache

import pytest
from helpers import COURSE, FIXTURES, needs_course_files
from judge.grading import Grader, lost, made_up_names, made_up_play, some

from grader.rubric.loading import load_rubric

SAMPLE = 6  # from each folder but mistakes/ and right/
LABELS = {
    path.parent.name: json.loads(path.read_bytes())
    for path in sorted(FIXTURES.glob("*/labels.json"))
    if not path.parent.name.startswith("step2")
}
# These hold the published figures. The rest of the two folders is graded on the short text.
WITH_FIGURES = {
    "hard_coded",
    "literal_sizes",
    "split_one_later",
    "two_decimals",
    "running_sum",
    "plain",
}


@pytest.fixture(scope="module")
def graded(launcher, tmp_path_factory):
    @cache
    def grader(rubric, text):
        return Grader(launcher, tmp_path_factory.mktemp("fixtures"), text, load_rubric(rubric))

    def grade(folder, name, text=None):
        [path] = [each for each in folder.iterdir() if each.stem == name]
        return grader("names" if folder.name.startswith("names") else None, text).file(path)

    return grade


def text_for(folder, name):
    if (own := FIXTURES / folder / "input.txt").exists():
        return own.read_text()
    if folder.startswith("names"):
        return made_up_names()
    return made_up_play() if folder in ("mistakes", "right") and name not in WITH_FIGURES else None


def disagreements(label, result):
    if label.get("score", result.score) != result.score:
        yield f"the score is {result.score}"
    for check in result.checks:
        if check.diagnosis == "hard_coded" and label.get("group") != "typed":
            yield f"{check.id}: falsely accused"
        is_compared = check.id in label.get("only", [check.id]) and "lost" in label
        if is_compared and check.id not in label.get("either", ()):
            yield from (f"{check.id}: {fault}" for fault in faults_of(check, label))


def faults_of(check, label):
    diagnosis = label.get("diagnoses", {}).get(check.id)
    if bool(check.lost) != (check.id in label["lost"]):
        yield f"{check.status} ({check.diagnosis}), with {check.score} points"
    elif diagnosis and check.diagnosis != diagnosis:
        yield f"called {check.diagnosis}"
    elif check.lost:
        at = check.fix_at and [check.fix_at.cell, check.fix_at.line]
        if (diagnosis or check.id in label.get("attempted", ())) and check.status != "fail":
            yield "called missing"
        if check.id in label.get("absent", ()) and check.status != "missing":
            yield "has no code, but is called wrong"
        if check.id in label.get("lines", {}):
            is_found = at in label["lines"][check.id]
        elif check.id in label.get("cells", {}):
            is_found = at and at[0] == label["cells"][check.id]
        else:
            is_found = at or check.status == "missing"
        if not is_found:
            yield f"to be fixed at {at}"


def assert_agrees(label, result):
    assert list(disagreements(label, result)) == [], label.get("about")
    assert "{{" not in json.dumps([each.feedback and dict(each.feedback) for each in result.checks])


def test_there_is_a_fixture_for_every_diagnosis():
    assert LABELS["mistakes"].keys() == load_rubric().diagnoses.keys()


@pytest.mark.parametrize("folder", LABELS)
def test_every_fixture_has_a_label(folder):
    files = {path.stem for path in (FIXTURES / folder).iterdir() if path.suffix != ".md"}
    assert files - {"labels", "input", "__pycache__"} == LABELS[folder].keys()


@pytest.mark.parametrize("name", LABELS["mistakes"])
def test_a_mistake_is_named_placed_and_charged_once(graded, name):
    result = graded(FIXTURES / "mistakes", name, text_for("mistakes", name))
    assert_agrees(LABELS["mistakes"][name], result)
    [charged] = lost(result)
    assert all(dict(result.check(charged).feedback).values())
    assert {each.follows for each in result.checks if each.status == "carried"} <= {(charged,)}


@pytest.mark.parametrize("name", LABELS["right"])
def test_any_right_way_is_right(graded, name):
    result = graded(FIXTURES / "right", name, text_for("right", name))
    assert_agrees(LABELS["right"][name], result)
    assert {check.status for check in result.checks if not check.extra_credit} == {"pass"}
    assert (result.problems, result.review) == ((), ())


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        (folder, name)
        for folder, labels in LABELS.items()
        if folder not in ("mistakes", "right")
        for name in some(
            [name for name in labels if "known_miss" not in labels[name]], SAMPLE, folder
        )
    ],
)
def test_a_labelled_notebook(graded, folder, name):
    label, text = LABELS[folder][name], text_for(folder, name)
    if text == made_up_names() and label.get("group") == "typed":
        label = label | {"diagnoses": {}}  # what was typed is no figure of the made-up list
    assert_agrees(label, graded(FIXTURES / folder, name, text))


@needs_course_files
@pytest.mark.parametrize(
    "name", [n for n, each in LABELS["names"].items() if each["group"] == "typed"]
)
def test_a_typed_figure_of_the_real_names(graded, name):
    real = (COURSE / "data" / "names.txt").read_text()
    assert_agrees(LABELS["names"][name], graded(FIXTURES / "names", name, real))


@needs_course_files
def test_the_solution_on_the_real_text(graded):
    result = graded(COURSE / "seed", "solution", (COURSE / "data" / "input.txt").read_text())
    assert (result.score, result.problems, result.review) == (105, (), ())
