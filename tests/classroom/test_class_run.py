"""The `grade` command on a class: its files, its cache, and being stopped."""

import csv
import os
import shutil
import signal
import subprocess
import time
import zipfile
from contextlib import suppress

import pytest
from helpers import cells_of, command, notebook_bytes, read_results, run_grade, write_notebook

import grader

RIGHT = notebook_bytes(cells_of()[:8])
WRONG = notebook_bytes(cells_of("mistakes/missing_minus")[:8])
DOWNLOAD = {
    "lovelaceada_11_501_step1.ipynb": WRONG,
    "lovelaceada_LATE_11_601_step1-1.ipynb": RIGHT,
    "tranbao_12_502_step1.ipynb": WRONG,
    "tranbao_12_503_scratch.ipynb": notebook_bytes(["1"]),
    "tranbao_12_504_step1.pdf": b"%PDF",
    "okaforchidi_13_505_step1.ipynb": RIGHT[:500],
    "README.md": b"Downloaded on Monday",
}
GRADEBOOK = """Student,ID,Section,Step 1 (8)
Points Possible,,,50
"Lovelace, Ada",11,A,
"Tran, Bao",12,A,
"Okafor, Chidi",13,A,
"Zed, Zoe",14,A,
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and a terminal")


def table(path, key):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[key].rpartition("/")[2]: row for row in csv.DictReader(file)}


def runs(out):
    """Every run of a notebook leaves its trace."""
    return {path.name: path.stat().st_mtime_ns for path in out.glob(".cache/*.zip")}


def download(folder, files):
    with zipfile.ZipFile(folder / "submissions.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def grade(folder, *arguments):
    return run_grade("submissions.zip", "--out", "out", *arguments, cwd=folder)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    download(folder, DOWNLOAD)
    (folder / "book.csv").write_text(GRADEBOOK)
    return folder, grade(folder, "--gradebook", "book.csv")


@pytest.fixture
def again(first, tmp_path):
    return shutil.copytree(first[0], tmp_path / "class")


def test_every_input_is_accounted_for(first):
    fates = {name: row["fate"] for name, row in table(first[0] / "out/inputs.csv", "file").items()}
    assert [fates.pop(name) for name in DOWNLOAD] == [
        *("superseded", "graded", "graded", "another notebook was graded"),
        *("beside the graded notebook", "unreadable", "not a submission"),
    ]
    assert not fates


def test_from_the_download_to_the_gradebook(first):
    folder, done = first
    assert (done.returncode, done.stderr) == (2, "")
    assert "2 graded, 1 not graded, 1 superseded, 1 handed in nothing" in done.stdout
    grades = table(folder / "out/grades.csv", "student_id")
    assert [(row["status"], row["late"]) for _, row in sorted(grades.items())] == [
        *(("graded", "yes"), ("graded", ""), ("unreadable", ""), ("no submission", ""))
    ]
    book = table(folder / "out/gradebook.csv", "ID")
    assert [book[id_]["Step 1 (8)"] for id_ in ("11", "13", "14")] == ["50", "", ""]
    assert 0 < 2 * float(book["12"]["Step 1 (8)"]) == float(grades["12"]["score"]) < 100


def test_a_report_shows_nothing_of_a_classmate(first):
    names = ("lovelace", "bao", "okafor", "zed, zoe")
    files = list(first[0].glob("out/*_1?/*"))
    assert len(files) == 6
    for path in files:
        text = path.read_text(encoding="utf-8").lower()
        assert [name for name in names if name in text] == [
            name for name in names if name in path.parent.name
        ]
    assert "scratch.ipynb" in (first[0] / "out/tranbao_12/report.html").read_text(encoding="utf-8")


def test_points_wording_and_tolerances_run_no_notebook(again):
    before = runs(again / "out")
    (again / "rubric.yaml").write_text(
        "extends: default\ntolerances: {number: 1.0e-5}\nchecks:\n"
        "  text: {points: 13, title: Reading it all}\n"
    )
    assert "lovelaceada_11 from 100 to 110" in grade(again, "--rubric", "rubric.yaml").stdout
    ada = read_results(again / "out")["lovelaceada_11"]
    assert (ada["score"], ada["checks"][0]["title"]) == (110, "Reading it all")
    assert before and runs(again / "out") == before


def test_only_a_changed_notebook_runs_again(again):
    before = runs(again / "out")
    changed = notebook_bytes([*cells_of()[:8], "mark = 1"])
    download(again, {**DOWNLOAD, "tranbao_12_502_step1.ipynb": changed})
    grade(again)
    assert read_results(again / "out")["tranbao_12"]["score"] == 100
    assert runs(again / "out").items() > before.items()


def test_a_changed_text_is_not_served_from_the_cache(tmp_path):
    notebook = write_notebook(tmp_path / "ada.ipynb", ["print(len(open('input.txt').read()))"])
    seen = []
    for copies in (100, 101):
        (text := tmp_path / "text.txt").write_text("To be, or not to be: a question.\n" * copies)
        run_grade(notebook, "--corpus", text, "--out", tmp_path / "out")
        assert read_results(tmp_path / "out")["ada"]["checks"][0]["status"] == "pass"
        seen.append(len(runs(tmp_path / "out")))
    assert seen[1] > seen[0]


def test_overrides_survive_a_regrade_and_show_in_the_report(again):
    (again / "mine.csv").write_text(
        "student;check;points;comment\nAda Lovelace;loss;7,5;See <me>\n13;total;60;By email\n"
    )
    assert grade(again, "--overrides", "mine.csv").returncode == 0
    grade(again, "--gradebook", "book.csv")
    book = table(again / "out/gradebook.csv", "ID")
    assert [book[id_]["Step 1 (8)"] for id_ in ("11", "13")] == ["48.75", "30"]
    for id_, comment in (("lovelaceada_11", "See &lt;me&gt;"), ("okaforchidi_13", "By email")):
        assert comment in (again / "out" / id_ / "report.html").read_text(encoding="utf-8")

    (again / "mine.csv").write_text("student,check,points\nnobody,loss,1\n")
    refused = grade(again)
    assert refused.returncode == 2
    assert "No submission is by 'nobody'" in refused.stderr
    assert read_results(again / "out")["okaforchidi_13"]["score"] == 60


def test_the_python_call_adds_to_a_class(again):
    (again / "out/overrides.csv").write_text("student,check,points\n12,total,50\n")
    (late := again / "zedzoe_14_701_step1.ipynb").write_bytes(RIGHT)
    result = grader.grade(late, out=again / "out", trust=True)
    assert (result.score, result.students[0].name) == (100, "Zed, Zoe")
    book = table(again / "out/gradebook.csv", "ID")
    assert [book[id_]["Step 1 (8)"] for id_ in ("11", "12", "14")] == ["50", "25", "50"]


@posix
@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_run_resumes(tmp_path, stop, status):
    for number in range(4):
        cells = [f"import time; time.sleep(0.1{number})", "print(len(open('input.txt').read()))"]
        write_notebook(tmp_path / "in" / f"s{number}.ipynb", cells)
    out = tmp_path / "out"
    arguments = [tmp_path / "in", "--out", out, "--jobs", "1"]
    with subprocess.Popen(
        [command("grade"), "--trust", *arguments],
        stderr=subprocess.DEVNULL,
        # A suite started in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(out.glob(".record/results/*")):
            time.sleep(0.01)
        process.send_signal(getattr(signal, stop))
    assert process.returncode == status
    assert not (out / "grades.csv").exists()
    before = runs(out)
    assert run_grade(*arguments).returncode == 0
    assert before and runs(out).items() > before.items()
    results = read_results(out).values()
    assert [(each["score"], each["problems"]) for each in results] == [(3, [])] * 4


@posix
def test_a_terminal_shows_progress(again):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    arguments = [command("grade"), "submissions.zip", "--out", "out", "--trust"]
    subprocess.run(arguments, cwd=again, stdout=subprocess.DEVNULL, stderr=terminal)
    os.set_blocking(screen, False)
    shown = b""
    with suppress(BlockingIOError):
        shown = os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)
    assert b"0 of 3" in shown
    assert b"left" in shown


@posix
def test_an_accented_name_is_graded_in_an_ascii_locale(tmp_path):
    (tmp_path / "José.ipynb").write_bytes(b"")
    ascii_ = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = run_grade("José.ipynb", cwd=tmp_path, env=ascii_)
    assert (done.returncode, done.stderr) == (2, "")
    assert (
        "José.ipynb is empty" in read_results(tmp_path / "graded")["José"]["problems"][0]["message"]
    )
