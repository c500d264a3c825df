"""Whose file is whose, in each platform's download. No notebook is run here."""

import io
import zipfile
from datetime import datetime

import pytest
from helpers import notebook_bytes
from hypothesis import given
from hypothesis import strategies as st

from grader.errors import UsageError
from grader.intake.collecting import collect
from grader.intake.hand_in import KEPT_WHOLE, SPLIT_BY_LAYOUT
from grader.records.result import Student

LIMIT = 10**7


def doubts(intake):
    return {each.id: each.doubts for each in intake.hand_ins}


def nb(mark):
    return notebook_bytes([f"mark = {mark!r}"])


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def accounted(intake):
    kept = [entry.label for each in intake.hand_ins for entry in each.entries]
    superseded = [label for each in intake.hand_ins for label in each.superseded]
    return sorted([*kept, *superseded, *intake.ignored])


def contents(hand_in):
    return {"/".join(entry.parts): entry.read(LIMIT) for entry in hand_in.entries}


@pytest.fixture(params=["zip", "folder"])
def sort(request, tmp_path):
    """The hand-ins by id. Whatever a test asks, no file may be lost or counted twice."""

    def run(files, roster=()):
        source = tmp_path / "download"
        if request.param == "zip":
            (source := tmp_path / "submissions.zip").write_bytes(zipped(files))
        else:
            for name, content in files.items():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                (source / name).write_bytes(content)
        labels = accounted(intake := collect([source], LIMIT, on_roster=roster.__contains__))
        assert len(labels) == len(set(labels))
        for name in files:
            assert any(name in label.replace("\\", "/") for label in labels), name
        return {hand_in.id: hand_in for hand_in in intake.hand_ins}

    return run


def gradescope(*records):
    return "".join(
        f"submission_{number}:\n  :submitters:\n"
        + "".join(f"  - :name: {name}\n    :sid: {sid}\n    :email: \n" for name, sid in people)
        + f"  :created_at: 2024-10-0{number} 08:46:22.123456000 Z\n"
        for number, people in enumerate(records, 1)
    ).encode()


# Ada's first attempt, her second, and Bao's only one.
LAYOUTS = {
    "canvas": (
        "lovelaceada_11_999_step1.ipynb",
        "lovelaceada_LATE_11_1000_step1-1.ipynb",
        "tranbao_12_998_step1.ipynb",
    ),
    "canvas anonymous": (
        "anon_aB3xz_999_step1.ipynb",
        "LATE_anon_aB3xz_1000_step1_v2.ipynb",
        "anon_Ab3xz_998_step1.ipynb",
    ),
    "blackboard": (
        "Step_1_a_love_attempt_2024-10-03-08-46-22_step1.ipynb",
        "Step_1_a_love_attempt_2024-10-04-07-00-00_again.ipynb",
        "Step_1_btran_attempt_2024-10-03-08-46-22_step1.ipynb",
    ),
    "brightspace": (
        "11-805 - Ada Lovelace - Sep 29, 2018 1205 PM - step1.ipynb",
        "11-805 - Ada Lovelace - Sep 29, 2018 105 PM - step1.ipynb",
        "12-805 - Bao Tran - Sep 29, 2018 1205 PM - step1.ipynb",
    ),
    "brightspace folders": (
        "11-805 - Ada Lovelace - 30 Sept 2018 2305/step1.ipynb",
        "11-805 - Ada Lovelace - Oct 1, 2018 1205 a.m./step1.ipynb",
        "12-805 - Bao Tran - Mar 29, 2018 1205 PM/step1.ipynb",
    ),
    "gradescope": tuple(f"export/submission_{n}/step1.ipynb" for n in (1, 2, 3)),
}


@pytest.mark.parametrize("platform", LAYOUTS)
def test_the_latest_attempt_counts(sort, platform):
    files = dict(zip(LAYOUTS[platform], map(nb, ("first", "second", "bao")), strict=True))
    if platform == "gradescope":
        files["export/submission_metadata.yml"] = gradescope(
            [("Ada", 11)], [("Ada", 11)], [("Bao", 12)]
        )
    found = {tuple(contents(each).values()): each for each in sort(files).values()}
    assert set(found) == {(nb("second"),), (nb("bao"),)}
    ada, bao = found[nb("second"),], found[nb("bao"),]
    assert (len(ada.superseded), bao.superseded) == (1, ())
    assert ada.students != bao.students
    assert (ada.late, bao.late) == ("canvas" in platform, False)


@pytest.mark.parametrize("joint", ["_file/", "_file_/", "_file_"])
def test_moodle_namesakes_stay_apart(sort, joint):
    found = sort({f"Li Wei_{n}_assignsubmission{joint}step1.ipynb": nb(n) for n in (7, 8)})
    assert contents(found["Li Wei_7"]) == {"step1.ipynb": nb(7)}
    assert found["Li Wei_8"].students[0].ids == ("Participant 8",)


@pytest.mark.parametrize(
    "names",
    [
        ("ada/step1.ipynb", "bao/step1.ipynb"),
        ("monday/ada/step1.ipynb", "tuesday/ada/step1.ipynb"),
        ("ada_2024_10_step1.ipynb", "bao_2024_11_step1.ipynb"),
        ("hw_1_5001_ada.ipynb", "hw_1_5002_bao.ipynb"),
        ("cs_1_5001_ada.ipynb", "cs_1_5002_bao.ipynb"),
        ("ada/cs_1_2024_final.ipynb", "bao/cs_1_2024_final.ipynb"),
        (
            "a/HW_ada_li_attempt_2024-10-03-08-46-22_s.ipynb",
            "b/HW_bao_li_attempt_2024-10-03-08-46-23_s.ipynb",
        ),
        ("Ada.ipynb", "bao.ipynb.txt"),
    ],
)
def test_two_students_are_never_merged(sort, names):
    found = sort({name: nb(name) for name in names})
    assert sorted([*contents(each).values()] for each in found.values()) == sorted(
        [nb(name)] for name in names
    )
    assert len({id_.casefold() for id_ in found}) == 2


def test_gradescope_needs_more_than_a_name_to_merge(sort):
    files = {f"submission_{n}/step1.ipynb": nb(n) for n in range(1, 8)}
    files["submission_metadata.yml"] = gradescope(
        *([("Li", "")], [("Li", "")], [("Ada", 0)], [("Bao", 0)]),
        *([("Cy", 5), ("Di", 6)], [("Cy", 5), ("Ed", 7)], []),
    )
    found = sort(files)
    assert len(found) == 7
    assert [each.name for each in found["submission_5-Cy_5"].students] == ["Cy", "Di"]
    assert "submission_7" in found


def test_classes_inside_zips_are_opened(sort):
    canvas = zipped({"ada_1_501_s.ipynb": nb(1), "bao_2_502_s.ipynb": nb(2)})
    section = zipped({"cy.ipynb": nb(3), "di.ipynb": nb(4)})
    found = sort(
        {"README.md": b"hi", "a/notes.md": b"", "a/all.zip": canvas, "b.zip": section},
        roster=("cy", "di"),
    )
    assert set(found) == {"ada_1", "bao_2", "cy", "di"}


def test_a_download_beside_a_readme_is_still_a_class(sort):
    inner = zipped({"ada_1_501_s.ipynb": nb(1), "bao_2_502_s.ipynb": nb(2)})
    assert set(sort({"README.md": b"hi", "all.zip": inner})) == {"ada_1", "bao_2"}


def test_one_students_files_stay_together(sort):
    own = ("step1.ipynb", "step1 (1).ipynb", "exploration.ipynb", "old/trigram.ipynb", "util.py")
    found = sort(
        {
            **{f"ada/{name}": nb(name) for name in own},
            "bao.zip": zipped({name: nb(name) for name in own}),
        }
    )
    assert set(found) == {"ada", "bao"}
    assert set(contents(found["ada"])) == set(own)


def test_on_canvas_only_a_version_replaces_a_notebook(sort):
    files = {
        "step1.ipynb": nb(1),
        "exploration.ipynb": nb(2),
        "step1.zip": zipped({"input.txt": "text"}),
        "data-1.csv": b"1",
        "data-2.csv": b"2",
        "util-1.py": b"x = 1",
    }
    found = sort(
        {
            **{f"ada_1_{500 + at}_{name}": files[name] for at, name in enumerate(files)},
            "bao_2_600_step1.ipynb": nb(3),
        }
    )
    files["util.py"] = files.pop("util-1.py")
    assert contents(found["ada_1"]) == files


def test_a_later_canvas_download_replaces_an_earlier_one(sort):
    first = zipped({"ada_1_501_long.ipynb": nb(1), "bao_2_502_s.ipynb": nb(2)})
    found = sort({"submissions.zip": first, "late/ada_LATE_1_700_other.ipynb": nb(3)})
    assert contents(found["ada_1"]) == {"other.ipynb": nb(3)}


def test_a_printout_sent_afterwards_does_not_replace_the_notebook(sort):
    found = sort(
        {
            "11-805 - Ada L - Mar 29, 2018 1205 PM - step1.ipynb": nb(1),
            "11-805 - Ada L - Mar 29, 2018 1206 PM - step1.pdf": b"%PDF",
        }
    )
    assert set(contents(found["Ada L_11"])) == {"step1.ipynb", "step1.pdf"}


def test_attempts_that_cannot_be_ordered_are_all_kept(sort):
    name = "Ada L_7_assignsubmission_file/step1.ipynb"
    found = sort({f"a/{name}": nb(1), f"b/{name}": nb(2), f"c/{name}": nb(2)})
    assert sorted(contents(found["Ada L_7"]).values()) == [nb(1), nb(2)]


def test_a_blackboard_receipt_names_the_student(sort):
    attempt = "attempt_2024-10-03-08-46-22"
    found = sort(
        {
            f"HW_s_1_{attempt}.txt": b"Name: Ada Lovelace (s_1)\r\nAssignment: HW",
            f"HW_s_1_{attempt}_step1.ipynb": nb(1),
            f"HW_s_2_{attempt}.txt": b"Name: Bao Tran (s_2)\r\nAssignment: HW",
        }
    )
    assert found["s_1"].students[0].name == "Ada Lovelace"
    assert list(contents(found["s_1"])) == ["step1.ipynb"]
    assert len(found["s_2"].entries) == 1


def test_ids_never_take_the_place_of_the_class_files(sort):
    found = sort({"grades.csv.ipynb": nb(1), "index.html.ipynb": nb(2)})
    assert set(found) == {"grades.csv-2", "index.html-2"}


@pytest.mark.parametrize(
    "names",
    [
        ("counting.ipynb", "sampling.ipynb"),
        ("one/counting.ipynb", "two/sampling.ipynb"),
        ("lab_1_2_counting.ipynb", "lab_2_3_sampling.ipynb"),
        ("run_1_100_a.ipynb", "run_2_200_b.ipynb"),
    ],
)
def test_people_are_not_guessed_from_file_names(sort, names):
    files = {name: nb(name) for name in names}
    found = sort({"ada.zip": zipped(files), **{f"bao/{name}": nb(1) for name in names}})
    assert {id_: each.doubts for id_, each in found.items()} == dict.fromkeys(
        ("ada", "bao"), (KEPT_WHOLE,)
    )


def named_zip(tmp_path, name, files, **options):
    (tmp_path / name).write_bytes(zipped({each: nb(each) for each in files}))
    return collect([tmp_path / name], LIMIT, **options)


def test_a_named_zip_is_one_students_unless_the_roster_says_otherwise(tmp_path):
    files = ("w/counting.ipynb", "w/sampling.ipynb")
    intake = named_zip(tmp_path, "ada.zip", files)
    assert [each.id for each in intake.hand_ins] == ["ada"]
    assert doubts(intake) == {"ada": (KEPT_WHOLE,)}
    intake = named_zip(tmp_path, "all.zip", files, on_roster=lambda name: name.endswith("ing"))
    assert doubts(intake) == {"counting": (), "sampling": ()}


def test_a_named_zip_with_a_folder_each_is_split_and_says_so(tmp_path):
    intake = named_zip(tmp_path, "class.zip", ("c/ada/step1.ipynb", "c/bao/step1.ipynb"))
    assert doubts(intake) == {"ada": (SPLIT_BY_LAYOUT,), "bao": (SPLIT_BY_LAYOUT,)}


def test_a_folder_that_was_self_checked_is_still_graded(tmp_path):
    for folder in ("ada", "bao/graded", "graded"):
        for name in (".cache/CACHEDIR.TAG", "step1/report.html", "index.html"):
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text("x")
    for folder in ("ada", "bao"):
        (tmp_path / folder / "step1.ipynb").write_bytes(nb(1))
    intake = collect([tmp_path], LIMIT)
    assert [each.id for each in intake.hand_ins] == ["ada", "bao"]
    assert len(intake.ignored) == 2


def test_a_canvas_zip_with_one_file_is_that_students(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({f"s{n}_{n}_50{n}_a.ipynb": nb(n) for n in (1, 2)}))
    (tmp_path / "b.zip").write_bytes(zipped({"s1_1_600_a.ipynb": nb(3)}))
    first, second = collect([tmp_path / "b.zip", tmp_path / "a.zip"], LIMIT).hand_ins
    assert (contents(first), second.id) == ({"a.ipynb": nb(3)}, "s2_2")


@pytest.mark.parametrize(
    ("name", "owner", "original"),
    [
        ("project1_1001_90001_step1.ipynb", "project1_1001", "step1.ipynb"),
        ("team_7_1001_90001_step1.ipynb", "team_7_1001", "step1.ipynb"),
        ("ada_1001_90001_2026_10_03.ipynb", "ada_1001", "2026_10_03.ipynb"),
        ("ada_LATE_1001_link.html", "ada_1001", "link.html"),
        ("ada_1001_90001_text.html", "ada_1001", "text.html"),
        ("LATE_anon_aB3xz_text.html", "anon_aB3xz", "text.html"),
    ],
)
def test_the_shapes_of_canvas_names(sort, name, owner, original):
    found = sort({name: nb(1), "project2_1002_90002_step1.ipynb": nb(2)})
    assert set(found) == {owner, "project2_1002"}
    assert list(contents(found[owner])) == [original]


def test_brightspace_with_a_student_number_and_a_tight_dash(sort):
    name = "120001-45001 - N0700001 - Ada King-Noel- {} - a - b.ipynb"
    times = ("3 October, 2026 905 AM", "4 October, 2026 1105 PM")
    [ada] = sort({name.format(time): nb(time) for time in times}).values()
    assert ada.students == (Student(name="Ada King-Noel", ids=("N0700001", "120001")),)
    assert (ada.time, list(contents(ada))) == (datetime(2026, 10, 4, 23, 5), ["a - b.ipynb"])


def test_a_huge_name_in_a_zip_is_shortened_and_loses_nobody(tmp_path):
    names = [f"ada_1_501_{'1-1 - _1_' * 7000}.ipynb", "bao_2_502_s.ipynb"]
    ada, _ = named_zip(tmp_path, "all.zip", names).hand_ins
    assert (ada.id, ada.entries[0].suffix) == ("ada_1", ".ipynb")
    assert len(ada.entries[0].name) <= 255


def test_aliases_in_gradescope_metadata_are_not_expanded(sort):
    laughs = "".join(f"  l{n + 1}: &l{n + 1} [*l{n}, *l{n}, *l{n}]\n" for n in range(60))
    bomb = f"bomb:\n  l0: &l0 [a]\n{laughs}? *l60\n: 1\n"
    names = "submission_2:\n  :submitters: [{':name': *l60}, {':name': *l59}]\n"
    files = {f"submission_{n}/a.ipynb": nb(n) for n in (1, 2)}
    files["submission_metadata.yml"] = gradescope([("Ada", 11)]) + (bomb + names).encode()
    assert set(sort(files)) == {"Ada_11", "submission_2"}


def test_nothing_to_grade_is_refused(tmp_path):
    with pytest.raises(UsageError, match="nothing to grade"):
        collect([tmp_path], LIMIT)


PATTERNS = (
    "{name}_{user}_{n}_{file}",
    "{name}_{user}_assignsubmission_file/{n}{file}",
    "HW_{name}{user}_attempt_2024-10-03-08-{t:02}-00_{file}",
    "{user}-805 - {name} - Mar 29, 2018 10{t:02} PM/{file}",
)
FILES = ("step1.ipynb", "step1-1.ipynb", "my_1_2_x.ipynb", "util.py", "a.pdf", "b.zip", "c.txt")


@given(
    pattern=st.sampled_from(PATTERNS),
    more=st.lists(st.tuples(st.integers(1, 4), st.sampled_from(FILES)), max_size=12),
)
def test_every_file_is_its_own_students_exactly_once(tmp_path_factory, pattern, more):
    uploads = [(1, "step1.ipynb"), (2, "step1.ipynb"), *more]
    owners = {
        pattern.format(name=("ada", "li")[user % 2], user=user, n=500 + at, t=at, file=file): user
        for at, (user, file) in enumerate(uploads)
    }
    path = tmp_path_factory.mktemp("class") / "all.zip"
    path.write_bytes(zipped({name: nb(name) for name in owners}))
    intake = collect([path], LIMIT)
    assert accounted(intake) == sorted(f"{path}/{name}" for name in owners)
    found = [
        {
            owners[label.removeprefix(f"{path}/")]
            for label in (*each.superseded, *(entry.label for entry in each.entries))
        }
        for each in intake.hand_ins
    ]
    assert sorted(map(sorted, found)) == [[user] for user in sorted(set(owners.values()))]
