"""Where a value came from, as read off a real run."""

import pytest
from probed import execute

from grader.lineage.graph import Lineage
from grader.records.stream import read_evidence
from grader.records.trace import Trace


def traced(folder, source):
    """The lineage, and the first observation of each variable."""
    execute(source, {}, True, folder / "stream")
    evidence = read_evidence(Trace(((1, (folder / "stream").read_bytes()),), (), False), "the text")
    return Lineage(evidence), {each.name: each for each in reversed(evidence.observations)}


@pytest.mark.parametrize(
    "road",
    [
        "result = used + 0.5",
        "def double(x):\n    return 2 * x\nresult = double(used)",
        "box = []\nbox.append(used)\nresult = sum(box) + 0.5",
        "pair = {'a': used, 'b': unused}\nresult = pair['a'] + 0.5",
        "step = unused\nstep = used\nresult = step + 0.5",
    ],
)
def test_a_result_derives_from_what_it_used_and_from_nothing_else(tmp_path, road):
    lineage, seen = traced(tmp_path, f"used = 1 / 3\nunused = 1 / 7\n{road}")
    assert lineage.derives(seen["result"], seen["used"])
    assert not lineage.derives(seen["result"], seen["unused"])


def test_a_value_is_literal_unless_something_was_read_for_it(tmp_path):
    source = f"read = len(open({__file__!r}).read()) / 7\ntyped = 2.5 * 1.25"
    lineage, seen = traced(tmp_path, source)
    assert lineage.is_literal(seen["typed"]) and not lineage.is_literal(seen["read"])
