"""What a student sees: the terminal, the report in a browser, and the Python call."""

import asyncio
import json
import subprocess
import sys

import pytest
from browsing import needs_browser, open_browser
from helpers import FIXTURES, cells_of, run, run_grade, write_notebook

from grader import __version__, grade
from grader.errors import UsageError

MARKUP = "<script>document.title = 'planted'</script>"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feedback")
    cells = [
        *cells_of("mistakes/transposed_counts"),
        f"def fail():\n    raise ValueError({MARKUP!r})\n\nfail()",
    ]
    notebook = write_notebook(folder / "ada.ipynb", cells)
    before = notebook.read_bytes()
    done = run_grade(notebook, "--out", folder / "out")
    assert (done.returncode, notebook.read_bytes()) == (0, before)
    return done.stdout, folder / "out" / "ada"


def test_the_terminal_leads_with_the_score_and_the_first_fix(graded):
    lines = graded[0].splitlines()
    assert lines[0] == "ada: 86 of 100"
    assert lines[2] == "Fix this first: Rows and columns are swapped in the counts (-14)"
    assert lines[3].split(maxsplit=1) == ["Where", "Task 1.3, code cell 3, line 4"]
    assert "(follows from counts)" in graded[0]
    assert "stand-in" in graded[0]


def test_a_traceback_has_only_the_students_frames(graded):
    (problem,) = json.loads((graded[1] / "result.json").read_bytes())["problems"]
    assert (problem["kind"], problem["cell"], problem["line"]) == ("error", 9, 4)
    assert problem["traceback"] == [
        "cell 9, line 4: fail()",
        f"cell 9, line 2, in fail: raise ValueError({MARKUP!r})",
    ]


@needs_browser
def test_the_report_in_a_browser(graded):
    with open_browser() as browser:
        browser.get((graded[1] / "report.html").as_uri())
        text = browser.execute_script("return document.body.innerText")
        assert MARKUP in text
        assert browser.title.startswith("ada")
        assert 'the earlier mistake: "Rows and columns are swapped' in text
        assert len(browser.find_elements("css selector", "#check-counts figure image")) >= 2
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
        backgrounds = []
        for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            browser.execute_cdp_cmd(
                "Emulation.setEmulatedMedia", {"media": media, "features": features}
            )
            backgrounds.append(
                browser.execute_script("return getComputedStyle(document.body).backgroundColor")
            )
        assert backgrounds[0] == backgrounds[2] != backgrounds[1]


def test_the_python_call_works_inside_an_event_loop_and_displays_itself(tmp_path, monkeypatch):
    async def in_jupyter():
        return grade(FIXTURES / "mistakes" / "missing_minus.ipynb", trust=True)

    monkeypatch.chdir(tmp_path)
    result = asyncio.run(in_jupyter())
    assert (result.score, result.check("loss").diagnosis) == (90, "missing_minus")
    shown = result._repr_mimebundle_()
    assert all("The loss has the wrong sign" in shown[kind] for kind in ("text/plain", "text/html"))
    assert list(tmp_path.iterdir()) == []


def test_the_python_call_refuses_a_class():
    with pytest.raises(UsageError, match="22 submissions"):
        grade(FIXTURES / "mistakes", trust=True)


@pytest.mark.parametrize("name", ["grade", "grade-admin"])
def test_version(name):
    assert run(name, "--version").stdout == f"{name} {__version__}\n"


def test_help_does_not_import_torch():
    script = "from grader.commands.grade import main; main()"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, "--help"], capture_output=True, text=True
    )
    assert "--fail-under" in done.stdout
    assert "torch" not in done.stderr
