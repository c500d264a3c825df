"""Colouring changes no character of the code."""

from html import unescape
from re import sub

from hypothesis import given
from hypothesis import strategies as st

from grader.report.highlight import highlighted


@given(st.lists(st.text("af1e.#'\"\\<>&( é\r", max_size=12), min_size=1, max_size=4))
def test_every_line_keeps_its_text(lines):
    bare = [sub(r'<i class="\w">|</i>', "", str(each)) for each in highlighted(lines)]
    assert "<" not in "".join(bare)
    assert list(map(unescape, bare)) == lines


def test_each_kind_has_its_colour():
    assert highlighted(["def f(x): return len('#') + x.sum + 1e-3  # it's"]) == [
        '<i class="k">def</i> <i class="f">f</i>(x): <i class="k">return</i> <i class="f">len</i>('
        '<i class="s">&#x27;#&#x27;</i>) + x.sum + <i class="n">1e-3</i>  '
        '<i class="c"># it&#x27;s</i>'
    ]
