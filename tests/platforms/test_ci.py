"""Exit statuses, JUnit, the step summary, and the action's own script."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from helpers import ROOT, cells_of, needs_sandbox, run_grade, write_notebook

from grader.platforms.ci import append_summary

HOSTILE = "\n::error::a\n \t::add-mask::b\r::warning::c ##[error]d \x1b[2J <img src=x> ]]> | @all"
ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())


def orders_in(log):
    """The lines that a runner would obey, even if `stop-commands` had no effect."""
    guard = re.compile(r"::(stop-commands::\w{32}|\w{32}::)")
    lines = [line for line in log.splitlines() if not guard.fullmatch(line)]
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A checkout whose notebook earns 14 points, and fails with hostile words."""
    folder = tmp_path_factory.mktemp("checkout")
    plain = "text = open('input.txt').read()\nletters = sorted(set(text))\n"
    plain += "to_id = {c: i for i, c in enumerate(letters)}\nto_letter = dict(enumerate(letters))"
    write_notebook(folder / "my work.ipynb", [plain, f"raise ValueError({HOSTILE!r})"])
    return folder


@pytest.fixture(scope="module")
def done(work):
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(work / "summary.md")}
    (work / "summary.md").write_text("An earlier command's\n")
    options = ("--fail-under", "14.5", "--junit", "reports/junit.xml")
    return run_grade("my work.ipynb", *options, cwd=work, env=variables)


def test_fail_under_fails_only_below_the_mark(work, done):
    assert done.returncode == 1
    assert run_grade("my work.ipynb", "--fail-under", "14", cwd=work).returncode == 0


def test_a_closed_pipe_does_not_turn_a_failure_into_a_pass(work, done):
    reader, writer = os.pipe()
    os.close(reader)
    grade = [Path(sys.executable).with_name("grade"), "my work.ipynb", "--trust", "--fail-under=99"]
    variables = {**os.environ, "GITHUB_STEP_SUMMARY": ""}
    status = subprocess.run(grade, cwd=work, stdout=writer, env=variables).returncode
    os.close(writer)
    assert status == 1


def test_a_students_words_are_shown_but_not_obeyed(done):
    lines = done.stdout.splitlines()
    assert lines[-1] == f"::{lines[0].removeprefix('::stop-commands::')}::"
    assert "add-mask" in done.stdout and "\x1b" not in done.stdout
    assert not orders_in(done.stdout + done.stderr)


def test_nor_is_a_file_name_that_looks_like_an_option(tmp_path):
    done = run_grade("a.ipynb", "--##[error]x\n::error::y.ipynb", cwd=tmp_path)
    assert done.returncode == 2 and "y.ipynb" in done.stderr
    assert not orders_in(done.stderr)


@pytest.mark.parametrize("call", ["logging.getLogger('grader').error", "warnings.warn", "open"])
def test_nor_is_a_log_line_a_warning_or_an_error(call):
    code = "import logging, warnings\nfrom grader.commands.console import run_command\n"
    code += f"run_command(lambda: {call}({HOSTILE!r}) or 0)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "add-mask" in done.stderr and not orders_in(done.stderr)


def test_junit_has_a_case_for_each_check(work, done):
    (suite,) = ElementTree.parse(work / "reports" / "junit.xml").getroot()
    cases = {case.get("name").rpartition(" ")[2]: case for case in suite.iter("testcase")}
    assert len(cases) == int(suite.get("tests")) == 20
    assert (suite.get("failures"), suite.get("skipped")) == ("15", "2")
    assert len(cases["text"]) == 0
    assert "Next step:" in cases["counts"].find("failure").text


def test_an_unreadable_file_is_an_error_in_junit_and_in_the_summary(tmp_path):
    (tmp_path / "work.ipynb").write_text("")
    done = run_grade("work.ipynb", "--junit", "junit.xml", "--summary", "s.md", cwd=tmp_path)
    assert done.returncode == 2
    assert "is empty" in ElementTree.parse(tmp_path / "junit.xml").find("*/testcase/error").text
    assert "not graded" in (tmp_path / "s.md").read_text(encoding="utf-8")


def test_the_summary_is_appended_and_holds_no_students_markup(work, done):
    summary = (work / "summary.md").read_text(encoding="utf-8")
    assert summary.startswith("An earlier command's\n### ") and "14 of 100" in summary
    assert "img src" in summary and "<img" not in summary and "@all" not in summary


def test_the_summary_stays_under_githubs_limit(tmp_path):
    for _ in range(3):
        append_summary(tmp_path / "summary.md", "| é |\n" * 100_000)
    assert 900_000 < (tmp_path / "summary.md").stat().st_size < 2**20


@needs_sandbox
def test_the_actions_grading_step(tmp_path):
    checkout, step = tmp_path / "checkout", ACTION["runs"]["steps"][-1]
    write_notebook(checkout / "-$(touch owned) x.ipynb", cells_of()[:2])
    (checkout / "json.py").write_text("open('owned', 'w')")
    (tmp_path / "grader").symlink_to(sys.prefix)
    variables = dict.fromkeys(step["env"], "") | {
        "SUBMISSION": "-$(touch owned) x.ipynb",
        "FAIL_UNDER": "70",
        "JUNIT": "my results.xml",
        "PATH": os.defpath,
        "HOME": str(Path.home()),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
    }
    bash = ["bash", "-eo", "pipefail", "-c", step["run"]]
    assert subprocess.run(bash, cwd=checkout, env=variables).returncode == 1
    outputs = dict(line.split("=") for line in (tmp_path / "output").read_text().splitlines())
    assert outputs.keys() == ACTION["outputs"].keys() and outputs["score"] == "14"
    assert list(Path(outputs["reports"]).glob("*/report.html"))
    assert (checkout / "my results.xml").exists() and not (checkout / "owned").exists()


def test_no_input_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_action_and_the_example_install_the_makefiles_torch():
    version = re.search(r"TORCH = (\S+)", (ROOT / "Makefile").read_text())[1]
    for name in ("action.yml", "docs/examples/gitlab-ci-installed.yml"):
        assert set(re.findall(r"torch==(\S+)", (ROOT / name).read_text())) == {f"{version}+cpu"}


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_example_and_the_action(tmp_path):
    # It reads an action only through a workflow of the same repository.
    example = (ROOT / "docs" / "examples" / "github-workflow.yml").read_text()
    (tmp_path / ".git").mkdir()
    (workflows := tmp_path / ".github" / "workflows").mkdir(parents=True)
    (workflows / "grade.yml").write_text(re.sub(r"YOUR-ORG/\S+", "./", example))
    shutil.copy(ROOT / "action.yml", tmp_path)
    assert subprocess.run(["actionlint"], cwd=tmp_path).returncode == 0
