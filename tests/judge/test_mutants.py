"""One broken statement costs one check, and is found. `judge.mutation_run` tries hundreds."""

import math
from itertools import pairwise

import pytest
from judge.grading import lost, made_up_play, some
from judge.mutants import Edit, apply, draw
from judge.mutation_run import describe, outcome, rates
from judge.oracle import CHANGED, DEBATABLE, SAME, STYLES, Oracle

TEXT = made_up_play()
# A sample of 22 may have two misses by chance. docs/grading.md has the measured rates.
FLOORS = {"right checks lost": 0.95, "statement found": 0.9, "cell found": 0.95}


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    return Oracle(TEXT, tmp_path_factory.mktemp("oracle"))


@pytest.mark.parametrize("name", STYLES)
def test_each_style_is_right_by_plain_execution(oracle, name):
    values, others = oracle.values(STYLES[name]), oracle.values(STYLES["counter"])
    assert None not in values.values()
    assert values["loss"] == pytest.approx(oracle.loss_of(TEXT))
    assert values["zero_cells"] == len(set(TEXT)) ** 2 - len(set(pairwise(TEXT)))
    for stage in values.keys() & {
        "loop_check",
        "unseen",
        "loss_units",
        *(s for s in others if s.endswith("_loss")),
    }:
        assert values[stage] == pytest.approx(others[stage]), stage
    assert others["unseen"] > 0
    assert others["mle_val_loss"] == math.inf


@pytest.mark.parametrize("name", some(STYLES, 4, "styles"))
def test_a_style_earns_all_that_it_attempts(grade, name):
    result = grade(STYLES[name].cells)
    assert set(lost(result)) <= set(STYLES[name].not_attempted)
    assert {result.check(id_).status for id_ in STYLES[name].not_attempted} == {"missing"}
    assert (result.problems, result.review) == ((), ())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(N + 1)", "(N + 2)", ("probabilities", CHANGED)),
        ("xs * V + ys", "ys * V + xs", ("counts", CHANGED)),
        ("print(zeros)", "print(zeroes)", (None, SAME)),
        ("range(300)", "range(301)", (None, SAME)),
        ("P[ix]", "P[0]", ("sample", CHANGED)),
        ("0.9 * len(ids)", "0.9 * len(ids) + 1", ("split", DEBATABLE)),
        ("0.9 * len(ids)", "0.8 * len(ids)", ("split", CHANGED)),
    ],
)
def test_the_oracle_tells_which_stage_changed(oracle, old, new, expected):
    style = STYLES["torch_flat"]
    [edit] = [
        Edit(index, line.code.replace(old, new))
        for index, line in enumerate(style.lines)
        if old in line.code
    ]
    assert oracle.first_change(apply(style, edit)[0]) == expected


@pytest.mark.parametrize(
    ("style", "old", "new", "charged"),
    [
        ("torch_helpers", "* 9 // 10", "* 9 / 10", "val_loss"),
        ("torch_helpers", "model[seq[:-1]", "model[seq[:-0]", "loss"),
        ("torch_helpers", "smooth = table", "smooth = tabe", "probabilities"),
        ("small_functions", "[counts.get", "[couns.get", "probabilities"),
        (
            "list_loops",
            "total - math.log(table[nums[i]][nums",
            "total - math.log(table[nums[i]][numss",
            "loss",
        ),
        ("small_functions", "c / whole", "c // whole", "probabilities"),
        ("pandas_frames", "np.log(model.to", "np.log(models.to", "loss"),
    ],
)
def test_an_error_that_much_follows_from_costs_one_check(grade, style, old, new, charged):
    result = grade([cell.replace(old, new) for cell in STYLES[style].cells])
    assert set(lost(result)) - set(STYLES[style].not_attempted) == {charged}


def test_a_broken_statement_costs_one_check_and_is_found(oracle, grade):
    mutants, _ = draw(oracle, 2 * len(STYLES), seed=0)
    graded = [(mutant, grade(mutant.style.cells)) for mutant in mutants]
    missed = "\n".join(describe(*each) for each in graded if not all(outcome(*each).values()))
    for name, (met, asked) in rates(outcome(*each) for each in graded).items():
        assert met >= math.floor(FLOORS[name] * asked), f"{name}: {met} of {asked}\n{missed}"
