"""Templates that an instructor copied from 0.1.1 keep working, edited or not."""

from pathlib import Path

import numpy as np
import pytest
from made_up import check, result

from grader.checks.drawing import draw_table
from grader.records.result import Comparison, Problem
from grader.report.pages import Pages
from grader.rubric.loading import load_rubric

RELEASED = {path.name: path.read_text() for path in Path(__file__).with_name("0.1.1").iterdir()}
TABLE = np.eye(3)
GRADED = result(
    check("counts", "fail", figure=draw_table("abc", TABLE * 2, TABLE, TABLE > 0)),
    check("probabilities", figure=draw_table("abc", TABLE, TABLE, TABLE > 1)),
    check("loss", "missing"),
    check("mle_loss", values=(Comparison(label="L", yours="2.2", checkpoint="2", gap=0.1),)),
    cells=["x = 1"],
    problems=(Problem(kind="error", cell=1, title="Raised", message="Oh", costs=("loss",)),),
)


def pages_with(folder, *edited):
    (folder / "rubric.yaml").write_text("extends: default")
    (folder / "templates").mkdir()
    for name, text in RELEASED.items():
        if name in edited:
            text = text.replace("<dt>Observed", "<dt>own parts") + "/* edited */"
        (folder / "templates" / name).write_text(text, newline="\r\n")
    return Pages(load_rubric(folder / "rubric.yaml"))


def test_an_unedited_copy_gives_way(tmp_path):
    assert pages_with(tmp_path).report(GRADED) == Pages().report(GRADED)


@pytest.mark.parametrize(
    "edited", [["style.css"], ["report.html.j2"], ["parts.html.j2"], list(RELEASED)], ids=" ".join
)
def test_an_edited_copy_is_used(tmp_path, edited):
    pages = pages_with(tmp_path, *edited)
    page = pages.report(GRADED)
    assert "/* edited */" in page or "own parts" in page
    assert all(
        words in page for words in ("title of counts", "Oh", "+10.00%", "image/png;base64,iV")
    )
    assert "title of counts" in pages.terminal(GRADED) and "title of counts" in pages.summary(
        GRADED
    )
