"""A rubric reads the same however it was saved, and its errors say where and what to write."""

from pathlib import Path
from textwrap import indent

import jinja2
import pytest
from helpers import grade_all, lost, run_grade, write_notebook

from grader.errors import RubricError, UsageError
from grader.judge.loading import load_assignment
from grader.rubric.loading import (
    BUILT_IN,
    RELEASED_MESSAGES,
    built_in_messages,
    built_in_names,
    load_rubric,
    standalone_yaml,
)
from grader.rubric.wording import fill, still_valid

RELEASED = Path(__file__).with_name("0.1.1")
OWN = """\
extends: default
title: Café
limits:
  memory: 2G
checks:
  loss:
    task: 1.10
    points: 12.5
  heatmap: null
"""
SAVED = {
    "clean": OWN.encode(),
    "bom": OWN.encode("utf-8-sig"),
    "utf16": OWN.encode("utf-16"),
    "ansi": OWN.encode("cp1252"),
    "crlf": OWN.replace("\n", "\r\n").encode(),
    "trailing_spaces": OWN.replace("\n", "  \n").encode(),
    "no_break_spaces": OWN.replace(" ", "\xa0").encode(),
    "empty_heading": (OWN + "tolerances:\n  # number: 0.1\n").encode(),
}
# What follows `extends: default`, and what the error says after the file's name.
ERRORS = {
    "titel: A": ("line 2, titel", "'title'"),
    "LIMITS: {}": ("line 2, LIMITS", "'limits'"),
    "limits:\n  memroy: 2G": ("line 3, limits.memroy", "'memory'"),
    "limits:\n  memory: lots": ("line 3, limits.memory", "'lots'"),
    "limits:\n  timeout: -1": ("line 3, limits.timeout", "greater than 0"),
    "checks:\n  loss:\n    point: 3": ("line 4, checks.loss.point", "'points'"),
    "checks:\n  loss:\n    points: 2,5": ("line 4, checks.loss.points", "'2,5'"),
    "checks:\n  los:\n    points: 3": ("line 3, checks.los", "'loss'"),
    "checks:\n  heatmpa: null": ("line 3, checks.heatmpa", "'heatmap'"),
    "checks:\n  - loss: 3": ("line 2, checks", "name: value"),
    "checks:\n  loss:\n    partial_credit: {no_smothing: 0.5}": ("line 4", "'no_smoothing'"),
    "checks:\n  loss:\n    next_step: You had {{ your }}": ("line 4", "'yours'"),
    "messages:\n  emtpy: Nothing": ("line 3, messages.emtpy", "'empty'"),
    "messages:\n  empty: Oh {{ file": ("line 3, messages.empty", "Jinja"),
    "packages: [nltk 3.9]": ("line 2, packages.0", "nltk 3.9"),
    "title: A\ntitle: B": ("line 3, title", "twice"),
    "late:\n  percent_per_day:": ("line 3, late.percent_per_day", "needs a value"),
    "limits:\n\tmemory: 2G": ("line 3", "tabs"),
    "title: &a [x, y]\n? *a\n: 1": ("line 2", "plain name"),
    "checks:\n  why: {title: Why, points: 2, manual: true}": ("line 3, checks.why", "'prompt'"),
    "checks:\n  why: {title: Why, points: 2}": ("line 3, checks.why.next_step", "required"),
    "late: {percent_per_day: 1, due: 2026-10-03}": ("late.due", "time of day"),
    "late: {percent_per_day: 1, due: 2026-10-03 23:59}": ("line 2, late", "timezone"),
    "late: {percent_per_day: 1, timezone: Europe/Olso}": ("late.timezone", "'Europe/Oslo'"),
    "late: {percent_per_day: 1, dew: 1}": ("late.dew", "'due'"),
    "limits: &a\n  memory: *a": ("limits.memory", "refers to itself"),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(tmp_path, way):
    (tmp_path / "own.yaml").write_bytes(SAVED[way])
    rubric = load_rubric(tmp_path / "own.yaml")
    loss = rubric.checks["loss"]
    assert (rubric.title, rubric.limits.memory) == ("Café", 2 * 10**9)
    assert (loss.task, loss.points, "heatmap" in rubric.checks) == ("1.10", 12.5, False)
    assert rubric.tolerances == load_rubric().tolerances


@pytest.mark.parametrize("lines", ERRORS)
def test_an_error_gives_the_place_and_the_remedy(tmp_path, lines):
    (tmp_path / "own.yaml").write_text(f"extends: default\n{lines}\n")
    with pytest.raises(RubricError) as caught:
        load_rubric(tmp_path / "own.yaml")
    for words in ("own.yaml, line", *ERRORS[lines]):
        assert words in str(caught.value)


def test_an_error_in_a_parent_names_the_parent(tmp_path):
    (tmp_path / "parent.yaml").write_text("extends: default\n\nlimits: {memry: 1G}")
    (tmp_path / "child.yaml").write_text("extends: parent.yaml")
    with pytest.raises(RubricError, match=r"parent\.yaml, line 3, limits\.memry"):
        load_rubric(tmp_path / "child.yaml")


def test_unknown_rubrics(tmp_path):
    with pytest.raises(UsageError, match="'default'"):
        load_rubric("DEFAULT")
    (tmp_path / "own.yaml").write_text("extends: own.yaml")
    with pytest.raises(RubricError, match="line 1, extends"):
        load_rubric(tmp_path / "own.yaml")


def test_a_standalone_copy_is_the_same_rubric(tmp_path):
    rubric = load_rubric("names")
    (tmp_path / "copy.yaml").write_text(standalone_yaml(rubric), encoding="utf-8")
    assert load_rubric(tmp_path / "copy.yaml").model_dump() == rubric.model_dump()


def test_a_due_date_and_a_written_question_survive_a_copy(tmp_path):
    (tmp_path / "own.yaml").write_text(
        "extends: default\n"
        "checks: {why: {title: Why, points: 5, manual: true, prompt: 'Why smooth?'}}\n"
        "late: {percent_per_day: 5, due: 2026-10-03 23:59, timezone: Europe/Oslo,\n"
        "  extensions: {1001: 2026-10-05 12:00}}"
    )
    (tmp_path / "copy.yaml").write_text(standalone_yaml(load_rubric(tmp_path / "own.yaml")))
    rubric = load_rubric(tmp_path / "copy.yaml")
    assert (rubric.late.due.minute, rubric.late.extensions["1001"].day) == (59, 5)
    assert (rubric.max_score, set(rubric.checks) - set(rubric.computed_checks)) == (105, {"why"})


def test_messages_copied_from_a_release_give_way_unless_edited(tmp_path):
    copied = (BUILT_IN / RELEASED_MESSAGES).read_text().replace("kernel died in", "kernel fell in")
    (tmp_path / "own.yaml").write_text(f"extends: default\nmessages:\n{indent(copied, '  ')}")
    edited = {"crash": "The kernel fell in this cell."}
    assert load_rubric(tmp_path / "own.yaml").messages == built_in_messages() | edited


def test_the_copy_that_init_wrote_in_0_1_1_is_still_the_default_rubric():
    stored, current = load_rubric(RELEASED / "default.yaml"), load_rubric()
    assert load_assignment(stored) is load_assignment(current)
    assert stored.messages == current.messages
    assert {id_: each.points for id_, each in stored.checks.items()} == {
        id_: each.points for id_, each in current.checks.items()
    }


def test_the_assignment_of_the_guide_of_0_1_1_still_grades(tmp_path):
    (tmp_path / "text").write_text("to be or not to be " * 100)
    cell = "text = open('input.txt').read()\n"
    cell += "shares = {each: 100 * text.count(each) / len(text) for each in sorted(set(text))}"
    options = "--rubric", RELEASED / "letters.yaml", "--corpus", tmp_path / "text"
    result = grade_all(tmp_path, {"ada": [cell]}, *options)["ada"]
    assert lost(result) == {"shares": "percent", "entropy": None}


def test_an_edited_message_is_dropped_only_if_it_cannot_be_said(caplog):
    released = {"gone": "A", "changed": "{{ file }}", "same": "{{ file }}"}
    own = {"gone": "Mine", "changed": "Oh, {{ file }}", "same": "My {{ file }}", "typo": "B"}
    kept = still_valid(own, released, {"changed": "{{ name }}", "same": "{{ file }}!"})
    assert set(kept) == {"same", "typo"}
    assert "'changed' can no longer quote 'file'" in caplog.text


@pytest.mark.parametrize("name", built_in_names())
def test_the_built_in_sentences_are_valid(name):
    rubric = load_rubric(name)
    sentences = [*rubric.messages.values(), *(each.next_step for each in rubric.checks.values())]
    sentences += [text for advice in rubric.diagnoses.values() for _, text in advice if text]
    for sentence in sentences:
        jinja2.Environment().parse(sentence)
    assert all(set(each.partial_credit) <= set(rubric.diagnoses) for each in rubric.checks.values())


def test_a_sentence_that_fails_gives_way_to_the_next():
    assert fill("{{ yours + 1 }}", "You had {{ yours }}.", facts={"yours": "2"}) == "You had 2."


def test_grade_stops_at_a_check_that_the_reference_lacks(tmp_path):
    check = "{title: A, points: 1, next_step: B}"
    (tmp_path / "own.yaml").write_text(f"extends: default\nchecks:\n  heat_map: {check}")
    notebook = write_notebook(tmp_path / "a.ipynb", ["1"])
    done = run_grade(notebook, "--rubric", "own.yaml", cwd=tmp_path)
    assert done.returncode == 3
    assert "own.yaml, line 3, checks.heat_map" in done.stderr and "'heatmap'" in done.stderr
