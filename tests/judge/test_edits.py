"""One small edit names the statement to change, and shows which lost results have one mistake."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from judge.grading import PLAIN, edited, lost
from judge.oracle import STYLES

from grader.kernel.probe.branches import run_branches

LOOP = "total = 0\nfor t in range(10000):\n    total -= math.log(probs[ids[t], ids[t + 1]])\nmean = total / 10000\nprint(mean)"
LOOPED = edited('print(f"first 10,000 {score(probs, ids[:10001]):.4f}")', LOOP)
# The cells, the one check that pays, and the cell and line to change.
CASES = {
    "index_before_the_formula": (
        edited("ids[:-1], ids[1:]]", "ids[:-1], ids[:-1]]"),
        "loss",
        (6, 2),
    ),
    "operator_in_a_loop": (edited("total -=", "total +=", cells=LOOPED), "loop_check", (7, 4)),
    "size_of_the_split": (edited("0.9 * len", "0.9 + len"), "val_loss", (8, 1)),
    "parts_are_the_same": (edited("= ids[:cut],", "= ids[cut:],"), "val_loss", (8, 2)),
    "left_out_of_its_loop": (edited("    letters.append", "letters.append"), "sample", (5, 4)),
    "wrong_name_returned": (edited("return table\n", "return ids\n"), "counts", (3, 5)),
    "no_return": (edited("return by_rows", "model = by_rows"), "probabilities", (4, 5)),
    "training_model_unsmoothed": (
        edited("fit(early_counts)", "by_rows(early_counts * 1)"),
        "val_loss",
        (8, 4),
    ),
    "counts_changed_under_another_name": (
        edited("probs = fit(counts)", "more = counts\nmore += 1\nprobs = by_rows(more)"),
        "mle_loss",
        (4, 7),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_one_check_pays_at_the_statement_to_change(grade, name):
    cells, payer, place = CASES[name]
    result = grade(cells)
    assert set(lost(result)) == {payer}
    assert (result.check(payer).fix_at.cell, result.check(payer).fix_at.line) == place
    assert result.review == ()


def test_the_feedback_names_the_kind_of_edit_and_not_the_edit(grade):
    result = grade(CASES["size_of_the_split"][0])
    assert result.check("val_loss").feedback.cause.startswith("One operator")
    assert "0.9 *" not in result.model_dump_json()


def test_a_helper_that_is_right_elsewhere_is_not_blamed(grade):
    """Swapping its indices would give the backwards loss, and spoil every other."""
    result = grade(edited("score(probs.T, ids)", "score(probs, ids[1000:])"))
    assert set(lost(result)) == {"backwards_loss"}
    assert result.check("backwards_loss").fix_at.cell == 7


def test_two_slips_are_two_mistakes(grade):
    result = grade(edited("    letters.append", "letters.append", "0.9 * len", "0.9 + len"))
    places = {id_: result.check(id_).fix_at.line for id_ in lost(result)}
    assert places == {"sample": 4, "val_loss": 1}


def test_a_file_that_stays_open_can_still_be_read_after_the_tries(grade):
    style = STYLES["list_loops"]
    result = grade(edited("if ch not in unique", "if ch in unique", cells=style.cells))
    assert set(lost(result)) - set(style.not_attempted) == {"vocabulary"}


def test_a_table_that_was_never_filled_is_charged_once(grade):
    result = grade(edited("count_pairs(early)", "torch.zeros(size, size)"))
    assert set(lost(result)) == {"val_loss"}


def test_a_stub_earns_nothing_for_its_one_use(grade):
    result = grade([*PLAIN[:2], "N = torch.zeros(size, size)\nprint(int((N == 0).sum()))"])
    assert {"counts", "zero_cells"} <= set(lost(result))


CHANGES = ["a.append(1)", "b[0] += 1", "rows[0].clear()", "bump()", "a = 5", "del rows", "1 +"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(CHANGES), max_size=4))
def test_no_branch_changes_what_the_next_one_starts_from(changes):
    start = "a = b = [0]\nrows = [[1], [2]]\ndef bump():\n    rows[1].append(3)"
    cells, names, seen = [start, *changes, "state = a, a is b, rows"], {}, []

    def run(cell):
        if cells[cell - 1] != "1 +":
            exec(compile(ast.parse(cells[cell - 1]), "<cell>", "exec"), names)
        seen.append(names.get("state"))
        return True

    run_branches([[*range(1, len(cells) + 1)]], cells, names, run)
    assert seen[-1] == ([0], True, [[1], [2]])
