"""Late work: where the times come from, and what they cost."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_class import RUBRIC, hand_in, result

from grader.classroom.late import lateness, penalised
from grader.classroom.matching import match
from grader.classroom.roster import read_people
from grader.errors import UsageError
from grader.intake.times import read_time
from grader.rubric.schema import LatePolicy

DUE = {"due": "2026-10-03 23:59", "timezone": "America/New_York"}
ADA = ("ada", "Ada Lovelace", "Participant 11")


def with_policy(**keys):
    return RUBRIC.model_copy(update={"late": LatePolicy(percent_per_day=10, **keys)})


def graded(hand_ins, rubric, matched=None):
    found = lateness(hand_ins, [matched or {}], rubric)
    results = (penalised(result(e.id, score=100), rubric, found.by_id.get(e.id)) for e in hand_ins)
    return [each.score for each in results], "\n".join(found.notes)


@pytest.mark.parametrize(
    ("time", "score"),
    [
        (datetime(2026, 10, 3, 23, 59, 59), 100),
        (datetime(2026, 10, 4, 0, 0), 90),
        (datetime(2026, 10, 5, 0, 0), 80),
        (datetime(2026, 10, 4, 3, 59, tzinfo=UTC), 100),
        (datetime(2026, 10, 4, 4, 0, tzinfo=UTC), 90),
    ],
)
def test_a_time_is_read_in_the_courses_zone_unless_it_has_its_own(time, score):
    assert graded([hand_in(*ADA, time=time)], with_policy(**DUE))[0] == [score]


@pytest.mark.parametrize("who", ["ada", "11", "Lovelace, Ada"])
def test_an_extension_moves_one_students_due_date(who):
    time = datetime(2026, 10, 6, 12, 0)
    rubric = with_policy(**DUE, extensions={who: "2026-10-05 23:59", "Zoe": "2026-10-09 12:00"})
    scores, notes = graded([hand_in(*ADA, time=time), hand_in("bao", time=time)], rubric)
    assert scores == [90, 70]
    assert "fit no hand-in: Zoe" in notes


def test_an_extension_for_two_namesakes_is_refused():
    rubric = with_policy(**DUE, extensions={"Li Wei": "2026-10-05 23:59"})
    with pytest.raises(UsageError, match="any of a; b"):
        graded([hand_in("a", "Li Wei", "1"), hand_in("b", "Li Wei", "2")], rubric)


SENT = "Monday, 5 October 2026, 8:46 AM"
LATE = "Submitted for grading - 1 day 8 hours late"
EXTENDED = "Submitted for grading - Extension granted until: "


@pytest.mark.parametrize(
    ("status", "modified", "keys", "score", "note"),
    [
        (LATE, SENT, {}, 80, "with a penalty: ada"),
        (LATE, "-", DUE, 80, "with a penalty: ada"),
        (LATE, "-", DUE | {"extensions": {"11": "2026-10-04 23:59"}}, 90, "with a penalty"),
        ("Submitted for grading", SENT, DUE, 80, "America/New_York"),
        ("Submitted for grading", SENT, {}, 100, ""),
        (f"{EXTENDED}Tuesday, 6 October 2026, 12:00 AM - Graded", SENT, DUE, 100, ""),
        (f"{EXTENDED}06/10/26", SENT, DUE, 100, "of their own cannot be read"),
        ("Remis", "mardi 6 octobre 2026, 08:46", DUE, 100, "none that can be read"),
    ],
)
def test_moodles_worksheet_gives_the_times(tmp_path, status, modified, keys, score, note):
    (path := tmp_path / "sheet.csv").write_text(
        f'Identifier,Status,Last modified (submission)\nParticipant 11,"{status}","{modified}"\n'
    )
    hand_ins = [hand_in(*ADA, platform="moodle")]
    scores, notes = graded(hand_ins, with_policy(**keys), match(read_people(path)[1], hand_ins))
    assert scores == [score]
    assert note in notes


@pytest.mark.parametrize(("keys", "score"), [({}, 100), (DUE, 90)])
def test_the_rosters_extension_counts_where_moodle_gives_only_how_late(tmp_path, keys, score):
    (tmp_path / "sheet.csv").write_text(f"Identifier,Status\nParticipant 11,{LATE}\n")
    (tmp_path / "roster.csv").write_text("Name,Due date\nAda Lovelace,2026-10-04 23:59\n")
    hand_ins, rubric = [hand_in(*ADA, platform="moodle")], with_policy(**keys)
    matched = {}
    for path in tmp_path.iterdir():
        matched |= match(read_people(path)[1], hand_ins)
    assert graded(hand_ins, rubric, matched)[0] == [score]


def test_moodles_own_due_date_is_no_extension(tmp_path):
    (path := tmp_path / "sheet.csv").write_text(
        f"Identifier,Status,Due date\nParticipant 11,{LATE},2026-10-03 23:59\n"
    )
    hand_ins = [hand_in(*ADA, platform="moodle")]
    assert graded(hand_ins, with_policy(), match(read_people(path)[1], hand_ins))[0] == [80]


def test_what_cannot_be_charged_is_said():
    hand_ins = [
        hand_in("ada", platform="canvas", late=True),
        hand_in("bao", platform="canvas"),
        hand_in("cy", time=datetime(2026, 10, 9, 12, 0)),
    ]
    scores, notes = graded(hand_ins, with_policy())
    assert scores == [100] * 3
    assert "with no time, so nothing was taken off for: ada\n" in notes
    assert "no `due`, so nothing was taken off for: cy" in notes


@given(st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)))
def test_each_platforms_way_of_writing_a_time_reads_back(time):
    time = time.replace(second=0, microsecond=0, fold=0)
    forms = ("%b %d, %Y %I%M %p", "%A, %d %B %Y, %I:%M %p", "%d %B, %Y %H%M", "%Y-%m-%d %H:%M")
    forms += ("%d.%m.%Y %H:%M", "%Y/%m/%d %H:%M:%S")
    assert {read_time(time.strftime(form)) for form in forms} == {time}
    is_clear = time.day > 12 or time.day == time.month
    for form in ("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p"):
        assert read_time(time.strftime(form)) == (time if is_clear else None)


@given(st.lists(st.timedeltas(timedelta(-9), timedelta(99)), min_size=2, max_size=2).map(sorted))
def test_later_never_earns_more(delays):
    rubric = with_policy(grace_minutes=15, max_percent=50)
    first, second = (penalised(result("a", score=80), rubric, each).score for each in delays)
    assert 80 >= first >= second >= 40
