"""A notebook can write anything into the probe's stream, so reading it never fails."""

from hypothesis import given, settings
from hypothesis import strategies as st
from probed import execute

from grader.records.stream import read_evidence
from grader.records.trace import Trace


def recorded(folder):
    execute("share = 3 / 8\nletters = sorted(set('the text'))", {}, True, folder / "stream")
    return (folder / "stream").read_bytes()


def values(stream):
    evidence = read_evidence(Trace(((1, stream),), (), False), "the text")
    return [each.identity for each in evidence.observations]


def test_a_line_that_is_no_record_costs_no_other_record(tmp_path):
    lines = recorded(tmp_path).splitlines(keepends=True)
    whole = values(b"".join(lines))
    assert whole

    @settings(max_examples=40)
    @given(st.integers(0, len(lines)), st.binary() | st.sampled_from([b"{}", b'{"kind":"seen"}']))
    def holds(at, noise):
        assert values(b"".join([*lines[:at], noise, b"\n", *lines[at:]])) == whole

    holds()


def test_a_stream_that_is_cut_short_gives_what_came_before(tmp_path):
    stream = recorded(tmp_path)
    whole = values(stream)
    for end in range(0, len(stream), 7):
        found = values(stream[:end])
        assert found == whole[: len(found)]
