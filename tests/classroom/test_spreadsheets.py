"""Rosters, gradebooks and overrides, as platforms export them and spreadsheets save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_class import result, with_check

from grader.classroom.gradebook import read_gradebook
from grader.classroom.matching import match
from grader.classroom.roster import read_people
from grader.classroom.rows import Row, row_of
from grader.classroom.spreadsheet import safe_csv
from grader.errors import UsageError
from grader.intake.hand_in import HandIn
from grader.records.result import Student
from grader.rubric.loading import load_rubric

RUBRIC = load_rubric(None)


def hand_in(id_, name, *ids):
    return HandIn(id=id_, label=id_, students=(Student(name=name, ids=ids),))


def pair(ada, bao):
    return [hand_in("ada", *ada), hand_in("bao", *bao)]


CANVAS = pair(("lovelaceada", "11"), ("tranbao", "12"))
MOODLE = pair(("Ada Lovelace", "Participant 11"), ("Bảo Trần", "Participant 12"))


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return path

    return save


def fill(path, hand_ins, column=None, cap=True, scores=(105, 72.5), rows=None, **options):
    rows = rows or [
        Row(id_, score=score) for id_, score in zip(("ada", "bao"), scores, strict=True)
    ]
    rubric = options.pop("rubric", RUBRIC)
    book = read_gradebook(path, column, rubric)
    text, notes = book.filled(rows, match(book.people, hand_ins), rubric, cap, **options)
    return text.replace("\r\n", "\n"), "\n".join(notes)


CANVAS_BOOK = """Student,ID,SIS User ID,Section,Step 1 (8),Current Score
,,,,Manual Posting,
Points Possible,,,,100.00,(read only)
"Lovelace, Ada",11,12,"1,2",{},80.00
"Tran, Bao",12,0011,A,{},
"Zed, Zoe",13,0013,A,,
"Student, Test",99,,A,,
"""
TWO_ASSIGNMENTS = 'Student,ID,Step 10 (7),Step 1 (8)\n"Lovelace, Ada",11,4.00,\n'
BLACKBOARD = pair(("alove", "alove"), ("btran", "btran"))
BOOKS = {
    "canvas": (CANVAS_BOOK, CANVAS, "step 1", ("100", "72.5")),
    "moodle worksheet": (
        "\ufeffIdentifier,Full name,Grade,Maximum Grade,Last modified (grade)\n"
        "Participant 11,Ada Lovelace,{},20.00,-\nParticipant 12,Bảo Trần,{},20.00,-\n",
        *(MOODLE, None, ("20", "14.5")),
    ),
    "moodle worksheet in german": (
        "ID;Vollständiger Name;Bewertung;Bestwertung\n"
        "Teilnehmer/in11;Ada Lovelace;{};100,00\nTeilnehmer/in12;Bảo Trần;{};100,00\n",
        *(MOODLE, None, ("100", "72,5")),
    ),
    "moodle gradebook": (
        "First name,Last name,ID number,Email address,Assignment: Step 1 (Real),"
        "Assignment: Step 1 (Feedback),Course total (Real)\n"
        "Ada,Lovelace,12,a@x.edu,{},,-\nBao,Tran,11,b@x.edu,{},,-\n",
        *(MOODLE, None, ("100", "72.5")),
    ),
    "blackboard": (
        '"Last Name","First Name","Username","Total [Total Pts: up to 9 Score] |1",'
        '"Step 1 [Total Pts: 1,000 Score] |2"\n'
        '"Lovelace","Ada","alove","","{}"\n"Tran","Bao","btran","","{}"\n',
        *(pair(("alove", "alove"), ("btran", "btran")), None, ("1000", "725")),
    ),
    "brightspace": (
        "OrgDefinedId,Last Name,First Name,Step 1 Points Grade <Numeric MaxPoints:50>,"
        "End-of-Line Indicator\n#900,Lovelace,Ada,{},#\n#11,Tran,Bao,{},#\n",
        *(pair(("Ada Lovelace", "11"), ("Bao Tran", "12")), None, ("50", "36.25")),
    ),
}


@pytest.mark.parametrize("platform", BOOKS)
def test_only_the_grades_change_in_a_gradebook(saved, platform):
    book, hand_ins, column, grades = BOOKS[platform]
    filled, notes = fill(saved(book.format("", "")), hand_ins, column)
    assert filled == book.format(*grades)
    assert "1 capped" in notes


def test_extra_credit_can_be_kept(saved):
    filled, notes = fill(saved(CANVAS_BOOK.format("", "")), CANVAS, "Step 1", cap=False)
    assert filled == CANVAS_BOOK.format("105", "72.5")
    assert "1 above the maximum" in notes


def test_the_instructor_hears_of_replaced_and_missing_grades(saved):
    filled, notes = fill(saved(CANVAS_BOOK.format("50", "60")), CANVAS, "Step 1", scores=(90, None))
    assert filled == CANVAS_BOOK.format("90", "60")
    assert "1 replaced" in notes
    assert "left as they were: bao" in notes


@pytest.mark.parametrize("column", [None, "Step", "ID", "Step 2"])
def test_a_column_is_never_guessed(saved, column):
    with pytest.raises(UsageError, match="--column"):
        read_gradebook(saved(TWO_ASSIGNMENTS), column, RUBRIC)


def test_step_1_is_not_step_10(saved):
    with pytest.raises(UsageError, match="--column"):
        read_gradebook(saved("Student,ID,Step 10 (7)\nAda,11,\n"), "Step 1", RUBRIC)


def test_an_unreadable_maximum_is_refused(saved):
    with pytest.raises(UsageError, match="maximum"):
        read_gradebook(saved("Student,ID,A (7)\nPoints Possible,,ten\n"), None, RUBRIC)


def test_canvas_is_not_offered_the_old_grades_of_other_assignments(saved):
    filled, _ = fill(saved(TWO_ASSIGNMENTS), CANVAS, "Step 1")
    assert filled == 'Student,ID,Step 1 (8)\n"Lovelace, Ada",11,100\n'


def test_the_excused_stay_excused_and_are_named(saved):
    filled, notes = fill(saved(CANVAS_BOOK.format("EX", "")), CANVAS)
    assert filled == CANVAS_BOOK.format("EX", "72.5")
    assert "Excused, so left as they were: Lovelace, Ada" in notes


def test_a_total_with_an_unmarked_question_is_not_entered(saved):
    rubric = with_check(RUBRIC, "why", manual=True)
    rows = [row_of(result("ada", rubric=rubric))]
    filled, notes = fill(saved(CANVAS_BOOK.format("", "")), CANVAS, rows=rows, rubric=rubric)
    assert filled == CANVAS_BOOK.format("", "")
    assert "not marked yet, so left as they were: ada" in notes


@pytest.mark.parametrize(
    ("delimiter", "maximum", "other", "grade"),
    [
        (",", "10.000", "", "7.25"),
        (",", "10.00000", "", "7.25"),
        (",", "1,000.00", "", "725"),
        (",", "1,000", "8.5", "725"),
        (";", "10,000", "", "7,25"),
        (";", "1.000,00", "", "725"),
        (";", "1.000", "8,5", "725"),
        (";", "1.000", "", None),
        (",", "10,000", "", None),
    ],
)
def test_thousands_are_told_from_decimals_or_refused(saved, delimiter, maximum, other, grade):
    rows = f'Student|ID|A (7)\nPoints Possible||"{maximum}"\nBao|12|\nZoe|13|"{other}"\n'
    path = saved(rows.replace("|", delimiter))
    if grade:
        assert f"Bao{delimiter}12{delimiter}{grade}\n" in fill(path, CANVAS)[0]
    else:
        with pytest.raises(UsageError, match="thousands"):
            fill(path, CANVAS)


def test_blackboards_own_words(saved):
    book = (
        '"Username","Overall Grade [Total Pts: up to 20 Letter] |1",'
        '"Homework [Total Pts: 20 Percentage] |2"\n"alove","","{}"\n"btran","","{}"\n'
    )
    filled, notes = fill(saved(book.format("Needs Grading", "")), BLACKBOARD)
    assert filled == book.format("100", "72.5")
    assert "replaced" not in notes


@pytest.mark.parametrize(
    "book",
    [
        'Identifier,Grade,Scale\nParticipant 11,,"Fail\nPass"\n',
        "Username,A [Total Pts: 20 Letter] |2\nalove,\n",
    ],
)
def test_a_column_that_takes_words_is_refused(saved, book):
    with pytest.raises(UsageError, match="words of a scale"):
        read_gradebook(saved(book), None, RUBRIC)


def test_moodles_comments_keep_a_teachers_and_hide_what_is_hidden(saved):
    rubric = with_check(RUBRIC, "loss", hidden=True)
    rows = [row_of(result("ada", {"counts": "<b>Swapped", "loss": "Secret"}))]
    book = "Identifier,Grade,Feedback comments\nParticipant 11,,See me\nParticipant 12,,Kept\n"
    filled, _ = fill(saved(book), MOODLE, rows=rows, rubric=rubric)
    ada, bao = (row["Feedback comments"] for row in csv.DictReader(io.StringIO(filled)))
    assert ada.startswith("See me<p>") and "&lt;b&gt;Swapped" in ada and "Secret" not in ada
    assert bao == "Kept"
    again, _ = fill(saved(filled), MOODLE, rows=rows, rubric=rubric, reveal=True)
    assert [again.count(word) for word in ("See me", "Swapped", "Secret")] == [1, 1, 1]


def test_what_a_teacher_wrote_below_our_comment_is_kept(saved):
    book = "Identifier,Grade,Feedback comments\nParticipant 11,,\n"
    filled, _ = fill(saved(book), MOODLE, rows=[row_of(result("ada", {"loss": "Swapped"}))])
    edited = filled.replace("</p>", "</p><p>See me</p>")
    again, _ = fill(saved(edited), MOODLE, rows=[row_of(result("ada"))])
    assert again.endswith("<p>See me</p><p>From the autograder:<br>Nothing to fix.</p>\n")
    assert "Swapped" not in again


def matches(path, hand_ins):
    return {person.line: each.id for person, each in match(read_people(path)[1], hand_ins).items()}


def test_a_row_number_is_not_a_platforms_id(saved):
    assert matches(saved("ID,Name\n11,Bao Tran\n12,Ada Lovelace\n"), CANVAS) == {2: "bao", 3: "ada"}


def test_a_moodle_group_is_not_the_participant_with_its_number(saved):
    path = saved("Identifier,Full name\nParticipant 11,Ada Lovelace\n")
    assert matches(path, [hand_in("team", "Team Red", "Participant 11")]) == {}


def test_a_moodle_groups_members_are_found_by_the_group_column(saved):
    rows = "".join(f"Participant {n},Group {'BA'[n % 2]}\n" for n in (11, 12, 13, 14))
    groups = pair(("Group A", "Participant 12"), ("Group B", "Participant 13"))
    path = saved(f"Identifier,Group\n{rows}")
    assert matches(path, groups) == {2: "ada", 3: "bao", 4: "ada", 5: "bao"}
    assert matches(path, [hand_in("old", "Renamed", "Participant 12")]) == {}


@pytest.mark.parametrize("written", ["Èâàí Ïåòðîâ", "???? ??????"])
def test_a_garbled_name_does_not_undo_a_matching_id(saved, written):
    path = saved(f"Identifier,Full name\nParticipant 11,{written}\n")
    assert matches(path, [hand_in("ivan", "Иван Петров", "Participant 11")]) == {2: "ivan"}


def test_an_id_of_a_kind_that_the_sheet_lacks_leaves_the_name_to_match(saved):
    path = saved("Name,SID\nAda L,s1\nBao Tran,s2\n")
    assert matches(path, pair(("Ada L", "s1"), ("Bao Tran", "b@x.edu"))) == {2: "ada", 3: "bao"}
    assert matches(path, pair(("Ada L", "s1"), ("Bao Tran", "s9"))) == {2: "ada"}


def test_a_very_long_cell_is_read(saved):
    assert matches(saved(f"ID,Notes\n11,{'word ' * 30_000}\n"), CANVAS) == {2: "ada"}


def test_namesakes_match_by_id_or_not_at_all(saved):
    twins = pair(("Li Wei", "11"), ("Li Wei", "12"))
    assert matches(saved("Name,ID\nLi Wei,12\nLi Wei,11\n"), twins) == {2: "bao", 3: "ada"}
    assert matches(saved("Name,Email\nLi Wei,a@x.edu\nLi Wei,b@x.edu\n"), twins) == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("PK\x03\x04", "Save it as CSV"),
        ("Ada,11\n", "no header row"),
        ("Name,ID\n---,\nTotal,0\n", "no students"),
        ("Name,ID\nAda,1.23457E+11\n", "rounded the id"),
        ("Name,ID\nLovelace, Ada,11\n", "more cells than the header"),
    ],
)
def test_a_wrong_roster_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(UsageError, match=cause):
        read_people(saved(text))


@given(st.lists(st.text('=+-@;,\t\r\n "a1'), min_size=1, max_size=3))
def test_no_cell_is_a_formula(cells):
    text = safe_csv([cells]).removeprefix("\ufeff")
    (row,) = csv.reader(io.StringIO(text, newline=""))
    assert len(row) == len(cells)
    pieces = [piece for cell in row for piece in cell.split(";")]
    assert not any(piece.lstrip().startswith(tuple("=+-@")) for piece in pieces)
