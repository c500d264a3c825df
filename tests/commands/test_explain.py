import pytest
from helpers import FIXTURES, cells_of, run, write_notebook

TRANSPOSED = FIXTURES / "mistakes" / "transposed_counts.ipynb"


def explain(*arguments):
    done = run("grade-admin", "explain", *arguments, "--trust")
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    out = tmp_path_factory.mktemp("explain") / "graded"
    run("grade", TRANSPOSED, "--out", out, "--trust")
    return out / "transposed_counts"


def test_it_says_what_won_what_the_twin_showed_and_where_to_look(graded):
    status, said = explain(graded)
    assert status == 0
    counts, loss = (said.split(f" {id_}: ")[1][:600] for id_ in ("counts", "loss"))
    assert counts.startswith("fail, 0 / 14 (transposed_counts)")
    assert "a 65 by 65 table that sums to 1,115,393. On the twin: a 65 by 65 table" in counts
    assert "To change" in counts
    assert loss.startswith("carried")
    assert "It is right, given an earlier mistake." in loss
    assert "Everything that was observed" not in said


def test_one_check_and_everything_observed(graded):
    _, said = explain(graded, "--check", "text", "--all")
    checks, everything = said.split("Everything that was observed")
    assert "text: pass" in checks
    assert "vocabulary:" not in checks
    assert "a sequence of 1,115,394" in everything


def test_a_typed_number_is_shown_to_stay_the_same(tmp_path):
    notebook = write_notebook(tmp_path / "typed.ipynb", [*cells_of()[:4], "loss = 2.4549\nloss"])
    _, said = explain(notebook, "--check", "loss")
    assert "2.4549000. On the twin: 2.4549000" in said
    assert "is the same on the twin" in said


def test_wrong_calls(graded, tmp_path):
    status, said = explain(graded, "--check", "count")
    assert (status, "counts" in said) == (2, True)
    (broken := tmp_path / "broken.ipynb").write_text("{")
    assert explain(broken)[0] == 2
