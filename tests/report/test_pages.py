"""What each form of a report says of a made-up result."""

import html
import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import RUBRIC, check, result

from grader.checks.drawing import curve, draw_table
from grader.intake.notebook import Notebook
from grader.platforms.ci import junit_suite
from grader.records.figure import Figure
from grader.records.result import Adjustment, Doubt, Place, Problem, Result, Student
from grader.report.exhibits import with_notebook
from grader.report.pages import Pages

PAGES = Pages()
CELLS = ["import nothing", "def count():\n    return tabel\nN = count()", "P = N / 2\nprint(P)"]
FORMS = {
    "page": lambda each: page(each).get_text(),
    "terminal": PAGES.terminal,
    "markdown": lambda each: html.unescape(PAGES.summary(each)),
    "junit": lambda each: html.unescape(junit_suite(each, PAGES)),
}
TYPO = Problem(
    kind="error",
    cell=2,
    line=3,
    title="Cell 2 raised",
    message="NameError: tabel",
    costs=("counts",),
    followed_by=(Place(cell=3, line=1), Place(cell=3, line=2)),
)
UNUSED = Problem(kind="error", cell=1, line=1, title="Cell 1 raised", message="ImportError")
BROKEN = result(
    check("text", "fail", cell=3, line=2, fix_at=Place(cell=3, line=1)),
    check("counts", "missing", fix_at=Place(cell=2, line=2)),
    check("trigram_loss", "fail"),
    cells=CELLS,
    problems=(UNUSED, TYPO),
    review=(Doubt(kind="typed", message="For staff"),),
)


def page(each, pages=PAGES):
    return BeautifulSoup(pages.report(each), "html.parser")


@pytest.fixture(params=FORMS)
def said(request):
    return lambda each: " ".join(FORMS[request.param](each).split())


def test_every_form_says_where_to_fix_and_folds_what_follows(said):
    text = said(BROKEN)
    assert "Code cell 2, line 2" in text and "where of text" in text
    assert "2 later statements failed only because of this" in text
    assert "title of counts" not in text  # the error is the item
    assert "Code cell 1, line 1: ImportError" in text and "Cell 1 raised" not in text
    assert "For staff" not in text


@pytest.mark.parametrize("form", ["page", "terminal", "markdown"])
def test_the_error_that_cost_points_comes_first_and_extra_credit_is_no_fix(form):
    text = FORMS[form](BROKEN)
    assert text.index("Cell 2 raised") < text.index("title of text") < text.index("ImportError")
    assert "title of trigram_loss" not in text


def test_one_undefined_name_is_one_item(said):
    again = TYPO.model_copy(update={"cell": 3, "line": 1, "title": "Twice", "costs": ("loss",)})
    text = said(
        result(check("counts", "missing"), check("loss", "missing"), problems=(TYPO, again))
    )
    assert "Twice" not in text and "Code cell 3, line 1" in text
    assert re.search(r"Pair counts \(.14\), Loss on the full text \(.10\)", text)


def test_full_marks_have_nothing_to_fix():
    full = result(check("trigram_loss", "fail"), problems=(UNUSED,))
    assert all("Fix this" not in say(full) for say in FORMS.values())
    assert 'failures="0" errors="0" skipped="1"' in junit_suite(full, PAGES)


def test_findings_are_pinned_to_their_lines_and_every_link_leads_somewhere():
    soup = page(BROKEN)
    pinned = {pins.find_previous("div")["id"]: pins.get_text() for pins in soup.select(".pins")}
    assert "Change this" in pinned["cell-2-line-2"] and "NameError" in pinned["cell-2-line-3"]
    assert "seen here" in pinned["cell-3-line-2"]
    assert [line.get_text() for line in soup.select(".wrong")][::2] == [
        " return tabel",
        "P = N / 2",
    ]
    assert all(soup.find(id=link["href"][1:]) for link in soup.select("a"))


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from([*"\n\n <&\"'#\\\x0c\u2028é", "'" * 3, "f'{", "</code>", "def a", "1"])
    )
)
def test_highlighting_changes_no_character_and_moves_no_line(pieces):
    source = "".join(pieces) + "x"
    lines = re.findall(r"<code>(.*)</code>", PAGES.report(result(cells=[source])))
    assert [
        html.unescape(re.sub(r'<i class="\w">|</i>', "", each)) for each in lines
    ] == source.split("\n")


def test_a_huge_notebook_gives_a_bounded_page_that_keeps_its_pins():
    cells = ("x = 1\n" * 50_000 + "last = 2", "y" * 500_000, *["z"] * 300)
    lost = result(check("loss", "fail", cell=1, line=50_001))
    text = PAGES.report(with_notebook(lost, Notebook(cells), ["out\n" * 20_000] * 302, RUBRIC))
    assert len(text) < 800_000
    assert 'id="cell-1-line-50001"' in text and "characters left out" in text


def test_the_sum_is_explained_and_the_instructor_comes_first():
    graded = result(
        check("counts", "fail", score=4, override=Adjustment(before=0, after=4, comment="Close.")),
        score=85.5,
        students=(Student(name="Ada Øst"),),
        adjustments=(Adjustment(before=95, after=85.5, comment="One day late.", kind="late"),),
    )
    text = FORMS["page"](graded)
    expected = ["Ada Øst", "90 + 5 extra credit", "from 95 to 85.5. One day late."]
    expected += ["Pair counts: 4 of 14, changed from 0. Close.", "Fix this first"]
    places = [text.index(words) for words in expected]
    assert places == sorted(places)


def test_a_stored_result_gives_the_same_page():
    table = np.eye(3)
    panels = (
        *draw_table("abc", table * 2, table, table > 0).panels,
        curve("Loss", [(0, 4)], ("x", "y")),
    )
    whole = result(check("counts", "fail", figure=Figure(panels=panels)), cells=CELLS)
    assert PAGES.report(Result.model_validate_json(whole.whole_json())) == PAGES.report(whole)
    assert len(page(whole).select("figure")) == 5
    assert "tabel" not in whole.model_dump_json()
