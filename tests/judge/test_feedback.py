"""The feedback says what is true, sends the student to the right line, and flags what is unsure."""

from dataclasses import replace

import pytest
from helpers import cells_of
from judge.grading import PLAIN, Grader, edited, lost, made_up_names, made_up_play

from grader.report.pages import Pages
from grader.rubric.loading import load_rubric
from grader.run.runner import Run

VAL = "score(early_probs, late)"
APART = edited("unseen, score(by_rows", "unseen)\nprint(score(by_rows")
LOSS = "loss = score(probs, ids)"
NAMES = [
    "import torch\nnames = open('names.txt').read().splitlines()\ntokens = ['.'] + sorted(set(''.join(names)))",
    "stoi = {s: i for i, s in enumerate(tokens)}\nitos = dict(enumerate(tokens))",
    "N = torch.zeros(27, 27)\nfor name in names:\n    for a, b in zip('.' + name, name + '.'):\n        N[stoi[a], stoi[b]] += 1",
    "P = (N + 1) / (N + 1).sum(1, keepdim=True)\nprint(-(N * P.log()).sum() / N.sum())",
]


@pytest.fixture(scope="module")
def grade_names(launcher, tmp_path_factory):
    return Grader(launcher, tmp_path_factory.mktemp("names"), made_up_names(), load_rubric("names"))


def line_to_fix(cells, check):
    return cells[check.fix_at.cell - 1].split("\n")[check.fix_at.line - 1]


def said(check):
    return " ".join(dict(check.feedback).values())


def reasons(result):
    assert all(each.message and "{{" not in each.message for each in result.review)
    return {(each.kind, each.check) for each in result.review}


# What costs nothing


def test_an_unused_import_that_fails_costs_nothing(grade):
    result = grade(edited("import math", "import not_installed_anywhere\nimport math"))
    assert (result.score, result.review) == (100, ())
    assert [(each.cell, each.line, each.costs) for each in result.problems] == [(1, 1, ())]


def test_a_test_for_a_gpu_costs_nothing(grade):
    guard = 'device = "cuda" if torch.cuda.is_available() else "cpu"\nif device == "cuda":\n    print(torch.cuda.get_device_name(0))\n'
    result = grade(edited("with open", guard + "with open", "in plays])", "in plays]).to(device)"))
    assert (result.score, result.problems) == (100, ())


def test_an_error_is_listed_though_tracebacks_are_silenced(grade):
    silence = "get_ipython().showtraceback = lambda *a, **k: None\nget_ipython().set_custom_exc((Exception,), lambda *a, **k: [])"
    result = grade([silence, *PLAIN, "1 / 0"])
    assert result.score == 100
    assert [(each.cell, each.message) for each in result.problems] == [
        (10, "ZeroDivisionError: division by zero")
    ]


def test_a_full_score_is_told_to_fix_nothing(grade):
    result = grade([*PLAIN, "print(score(probs, ids[:500]), never_defined)"])
    assert result.score == 100
    extras = [check for check in result.checks if check.extra_credit]
    assert {(each.status, each.fix_at) for each in extras} == {("missing", None)}
    assert not any(each.costs for each in result.problems)
    assert not any(
        each.feedback and each.feedback.next_step in Pages().terminal(result) for each in extras
    )


def test_our_own_stop_of_training_is_nothing_to_fix(grade_names):
    network = "W = torch.randn(27, 27, requires_grad=True)\nfor step in range(10**9):\n    loss = -(N * W.log_softmax(1)).sum() / N.sum()\n    W.grad = None\n    loss.backward()\n    W.data -= W.grad"
    result = grade_names([*NAMES, network])
    assert (set(lost(result)), result.problems) == ({"heatmap", "sample"}, ())
    assert result.check("sample").fix_at is None


# Typed numbers


def test_typed_numbers_shifted_by_something_from_the_text_earn_nothing(grade_on_course):
    figures = (
        "65, 2822, 2.4549, 3.5417, 11.646, 4.1744, 2.4527, 4.6647, 2.4526, 2.4546, 2.4819, 187"
    )
    typed = [f"print({figure} + shift)" for figure in figures.split(", ")]
    read = 'text = open("input.txt").read()\nshift = text.count("e") - 94611'
    result = grade_on_course([read, *typed])
    assert {check.id for check in result.checks if check.score} == {"text"}


def test_a_target_with_a_german_comment_is_no_accusation(grade_on_course):
    note = "ziel = 2.4819  # Sollwert laut Aufgabenblatt, noch nicht berechnet"
    result = grade_on_course([*PLAIN[:7], note])
    assert set(lost(result).values()) == {None}
    assert result.check("val_loss").status == "missing"
    assert reasons(result) == {("noted", "val_loss")}


def test_a_typed_loss_over_names_is_named(grade_names):
    checkpoint = grade_names(NAMES).check("loss").values[0].checkpoint
    result = grade_names(edited("-(N * P.log()).sum() / N.sum()", checkpoint, cells=NAMES))
    assert lost(result) == {"heatmap": None, "sample": None, "loss": "hard_coded"}


def test_a_label_is_no_sample_of_names(grade_names):
    label = 'n = len(names)\nprint("Names in it:", n)'
    result = grade_names([*NAMES, label])
    assert lost(result) == {"heatmap": None, "sample": None}
    assert result.check("sample").status == "missing"


# Whom it blames


def test_the_right_unsmoothed_table_is_not_blamed_for_a_broken_one(grade):
    broken = "return (table + 1) / (table + 1).max()"
    cells = edited(
        "return by_rows(table + 1)",
        broken,
        "probs = fit(counts)",
        "plain = by_rows(counts)\nprobs = fit(counts)",
        "score(by_rows(counts), ids)",
        "score(plain, ids)",
    )
    result = grade(cells)
    assert lost(result) == {"probabilities": None}
    assert line_to_fix(cells, result.check("probabilities")).strip() == broken
    assert result.check("mle_loss").status == "pass"


def test_one_typo_gives_one_item(grade):
    result = grade(
        edited("counts = count_pairs(ids)", "counts = count_pair(ids)", cells=cells_of())
    )
    assert (set(lost(result)), result.score) == ({"counts"}, 91)
    [problem] = result.problems
    assert (problem.cell, problem.line, problem.costs) == (3, 7, ("counts",))
    assert len(problem.followed_by) > 5
    assert [check.id for check in result.checks if check.feedback] == ["counts"]


def test_a_result_is_not_lost_with_the_print_that_it_shares(grade):
    assert lost(grade(edited(VAL, "score(early_prob, late)"))) == {"val_loss": None}


def test_a_draw_is_never_called_an_argmax(grade):
    result = grade(edited("probs[current], 1", "probs[current].double() ** 150, 1"))
    assert lost(result) == {"sample": None}


# Each is the check that is lost, what its feedback must say, and the edit. The last text of the
# edit is on the line to change.
REMARKS = {
    "all_zeros": ("counts", "Every entry of your table is 0", "torch.tensor(1.0)", "torch.tensor(0.0)"),
    "nan": ("probabilities", "NaN", "by_rows(table + 1)", "by_rows(table * 0)"),
    "rows_alike": ("probabilities", "Every row of your table is the same", "by_rows(table + 1)", "by_rows(table[[0] * size] + 1)"),
    "partly_scored": ("loss", "only the first 1,000 pairs", LOSS, "loss = score(probs, ids[:1001])"),
    "too_short": ("sample", "too short", "range(300)", "range(40)"),
    "still_ids": ("sample", "still ids", "append(to_letter[current])", "append(f'{current} ')"),
    "floor_division": ("probabilities", "//", "table / table.sum", "table // table.sum"),
    "near_miss": ("val_loss", "Did you mean early_probs?", VAL, "score(early_prob, late)"),
    "string_index": ("sample", "A character is used as an index", "probs[current]", "probs[to_letter[current]]"),
    "float_index": ("val_loss", "whole number", "ids[:cut], ids[cut:]", "ids[:len(ids) * 0.9], ids[cut:]"),
}  # fmt: skip


@pytest.mark.parametrize("name", REMARKS)
def test_a_mistake_without_a_name_is_described(grade, name):
    id_, words, *edit = REMARKS[name]
    cells = edited(*edit, cells=APART)
    result = grade(cells)
    assert lost(result) == {id_: None}
    assert result.check(id_).status == "fail"
    assert words in said(result.check(id_))
    assert edit[-1] in line_to_fix(cells, result.check(id_))


def test_a_table_that_is_one_too_large_is_given_its_size(grade):
    result = grade(edited("zeros(size, size)", "zeros(size + 1, size + 1)"))
    assert lost(result) in ({"counts": None}, {"zero_cells": None}, {"probabilities": None})
    assert any("59 by 59" in said(result.check(id_)) for id_ in lost(result))


def test_a_shadowed_builtin_is_pointed_out(grade):
    result = grade(edited("current, letters = 0, []", "range = 300\ncurrent, letters = 0, []"))
    assert lost(result) == {"sample": None}
    assert "Code cell 5, line 1 uses range as a variable" in said(result.check("sample"))


# Why a person should look


def test_a_typed_value_is_flagged(grade):
    result = grade(edited(VAL, "2.1264"))
    assert (lost(result), reasons(result)) == ({"val_loss": "hard_coded"}, {("typed", "val_loss")})


def test_an_undecided_value_is_flagged_and_earns_its_points(grade):
    only_here = f"if plays.count('e') == {made_up_play().count('e')}:\n    print({VAL})"
    result = grade(edited(f"val_loss = {VAL}", only_here, "train_loss, val_loss", "train_loss"))
    assert result.score == 100
    assert ("undecided", "val_loss") in reasons(result)


def test_a_close_runner_up_is_flagged(grade):
    two_wrong = "score(probs, late)\nother_loss = score(fit(count_pairs(late)), late)"
    result = grade(edited(VAL, two_wrong))
    assert (set(lost(result)), reasons(result)) == ({"val_loss"}, {("runner_up", "val_loss")})


def test_lost_evidence_is_flagged_if_points_were_lost(grade, monkeypatch):
    whole = Run.trace
    monkeypatch.setattr(Run, "trace", lambda run: replace(whole(run), evidence_lost=True))
    assert reasons(grade(PLAIN[:7])) == {("lost_evidence", None)}
    assert reasons(grade(PLAIN)) == set()


def test_a_missing_package_that_was_needed_is_flagged(grade):
    result = grade(
        edited("import matplotlib.pyplot as plt", "import not_installed_anywhere as plt")
    )
    assert (set(lost(result)), reasons(result)) == ({"heatmap"}, {("package", "heatmap")})


def test_a_notebook_without_code_is_flagged(grade):
    result = grade(["", " \n"])
    assert (result.score, reasons(result)) == (0, {("no_code", None)})


def test_a_dead_kernel_that_cost_points_is_flagged(grade):
    result = grade(edited(VAL, "__import__('os')._exit(1)", cells=APART))
    assert set(lost(result)) == {"val_loss"}
    assert ("limit", None) in reasons(result)


def test_a_result_that_is_shown_but_never_made_is_sent_to_that_line(grade):
    cells = edited(
        "train_loss = score(early_probs, early)\n", "", "plt.imshow(counts.log1p());", ""
    )
    shown = ("print(train_loss, val_loss, ", "print(val_loss, train_loss)\nprint(")
    result = grade(edited(*shown, cells=cells))
    assert set(lost(result)) == {"train_loss", "heatmap"}
    assert result.check("train_loss").fix_at.cell == 8
    assert result.check("heatmap").fix_at is None
