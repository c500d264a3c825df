"""The bundle, unpacked and run as on Gradescope, but with this environment instead of setup.sh.

scripts/rehearse_gradescope.sh is the full rehearsal.
"""

import json
import os
import platform
import re
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, cells_of, needs_sandbox, run, write_notebook
from packaging.requirements import Requirement

from grader import machine
from grader.platforms import bundle
from grader.platforms.gradescope import to_results, with_late_penalty
from grader.records.result import CheckResult, Doubt, Problem, Question, Result
from grader.report.pages import Pages
from grader.rubric.loading import load_rubric, standalone_yaml

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")

RUBRIC = """
extends: default
limits: {cell_timeout: 3, memory: 600M}
late:
  percent_per_day: 10
  grace_minutes: 15
  max_percent: 25
  timezone: Europe/Oslo
  extensions: {Ada@example.org: 2026-03-05 09:00, "Lee, Bo": 2026-03-04 09:00}
checks: {probabilities: {hidden: true}}
"""
DUE = "2026-03-01T23:00:00.000000-08:00"
# Not `open`, which the grader points at a harmless place.
SPY = """
import io
reached = []
for path, mode in {attempts}:
    try:
        io.FileIO(path, mode).close()
        reached.append(path)
    except OSError:
        pass
raise RuntimeError(f"reached {{reached}}")
"""
OWN_REFERENCE = """
from grader.checks import Assignment, Number, given_text

def share_of_spaces(work):
    return work(given_text).count(" ") / len(work(given_text))

ASSIGNMENT = Assignment(
    [Number("spaces", share_of_spaces)],
    twin=lambda work, rng, full: work.text + " " * rng.randrange(300, 600),
)
"""
OWN_RUBRIC = """
extends: default
reference: my_module.py
text: {name: input.txt}
checks: {spaces: {title: Spaces, points: 7, next_step: Count them.}}
"""
NAMES = """
import torch
names = open("names.txt").read().split()
tokens = [".", *sorted(set("".join(names)))]
to_id = {token: number for number, token in enumerate(tokens)}
to_token = dict(enumerate(tokens))
ids = torch.tensor([to_id[token] for token in "." + ".".join(names) + "."])
counts = torch.zeros(len(tokens), len(tokens))
counts.index_put_((ids[:-1], ids[1:]), torch.tensor(1.0), accumulate=True)
probs = (counts + 1) / (counts + 1).sum(1, keepdim=True)
loss = -probs[ids[:-1], ids[1:]].log().mean().item()
for _ in range(20):
    name, current = "", 0
    while current := torch.multinomial(probs[current], 1).item():
        name += to_token[current]
    print(name)
"""


def metadata(created_at, **more):
    return {"created_at": created_at, "assignment": {"due_date": DUE}, **more}


def build(folder, *arguments):
    done = run("grade-admin", "gradescope", "--out", folder / "autograder.zip", *arguments)
    assert done.returncode == 0, done.stderr
    return folder / "autograder.zip"


def unpack(archive, root):
    shutil.unpack_archive(archive, root / "source")
    shutil.copy(root / "source" / "run_autograder", root)
    (root / "run_autograder").chmod(0o755)
    (root / "submission").mkdir()
    return root


def autograde(root, venv=sys.prefix, prefix=()):
    variables = {"PATH": os.defpath, "AUTOGRADER_ROOT": str(root), "GRADER_VENV": str(venv)}
    subprocess.run([*prefix, root / "run_autograder"], cwd=root, env=variables, check=True)
    results = json.loads((root / "results" / "results.json").read_bytes())
    assert isinstance(results["score"], int | float)
    assert results["output_format"] == "text"  # the default would render a student's HTML
    return results


def by_check(results):
    return {test["extra_data"]["check"]: test for test in results["tests"]}


def is_open(path):
    return all(each.stat().st_mode & stat.S_IXOTH for each in (path, *path.resolve().parents))


@pytest.fixture(scope="module")
def rubric_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("course") / "rubric.yaml"
    path.write_text(RUBRIC)
    return path


@pytest.fixture(scope="module")
def archive(rubric_file):
    return build(rubric_file.parent, "--rubric", rubric_file)


@pytest.fixture
def open_folder():
    """pytest's own folders are closed to other users, which would hide everything by itself."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def root(archive, open_folder):
    return unpack(archive, open_folder / "autograder")


@pytest.fixture
def with_landlock():
    return {}


@pytest.fixture
def without_landlock(open_folder):
    if os.geteuid():
        pytest.skip("only root can become another user")
    libraries, venv = Path(sysconfig.get_path("purelib")), open_folder / "venv"
    pythons = (Path(sys.executable).resolve(), Path(f"/usr/bin/python3.{sys.version_info.minor}"))
    python = next((each for each in pythons if each.exists() and is_open(each)), None)
    if not (python and is_open(libraries)):
        pytest.skip("Python or its packages are in a folder that another user cannot enter")
    subprocess.run([python, "-m", "venv", "--without-pip", venv], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("shared.pth").write_text(str(libraries))
    return {"venv": venv, "prefix": [sys.executable, ROOT / "scripts" / "without_landlock.py"]}


def test_the_zip_has_the_scripts_at_its_root_and_never_asks_for_cuda(archive):
    with zipfile.ZipFile(archive) as content:
        for name in ("setup.sh", "run_autograder"):
            script = content.read(name)
            assert script.startswith(b"#!") and b"\r" not in script
            assert content.getinfo(name).external_attr >> 16 & 0o111
            assert subprocess.run(["bash", "-n"], input=script).returncode == 0
        pins = [
            Requirement(line) for line in content.read("requirements.txt").decode().splitlines()
        ]
    assert all(pin.specifier for pin in pins)
    assert "ipykernel" in {pin.name for pin in pins}
    assert not [pin for pin in pins if pin.name.startswith(("torch", "nvidia", "cuda", "triton"))]


def test_setup_adds_no_archive_to_the_system_and_asks_for_this_python(archive):
    with zipfile.ZipFile(archive) as content:
        script = content.read("setup.sh").decode()
    assert f"python >={platform.python_version()}," in script
    assert not re.search("ppa:|add-apt-repository|sources.list", script)


def test_the_rubrics_packages_are_pinned_with_what_they_need():
    pins = bundle.pinned_requirements(["PyTest>=1", "absent[more]>=2", "other; os_name == 'nt'"])
    assert pins["pytest"] == f"pytest=={pytest.__version__}" and "pluggy" in pins
    assert pins["absent"] == "absent[more]>=2" and "other" not in pins
    assert "pytest" not in bundle.pinned_requirements()


def test_a_checkout_with_windows_line_ends_gives_working_scripts(tmp_path, monkeypatch):
    (tmp_path / "shim.sh").write_bytes(b"#!/bin/sh\r\nexit 0\r\n")
    monkeypatch.setattr(bundle, "package_folders", lambda: [tmp_path])
    assert dict(bundle._package()) == {"lib/grader/shim.sh": b"#!/bin/sh\nexit 0\n"}


@pytest.mark.parametrize("name", ["default", "names"])
def test_the_bundled_rubric_is_the_same_rubric(tmp_path, name):
    (tmp_path / "rubric.yaml").write_text(standalone_yaml(load_rubric(name)), encoding="utf-8")
    assert load_rubric(tmp_path / "rubric.yaml").model_dump() == load_rubric(name).model_dump()


@pytest.mark.parametrize(
    "kernel", [pytest.param("with_landlock", marks=needs_sandbox), "without_landlock"]
)
def test_a_late_submission_sees_neither_answers_nor_hidden_checks(root, kernel, request):
    secrets = ["source/assignment/rubric.yaml", "source/lib/grader/reference/step1/solution.py"]
    secrets += ["results/results.json", "submission_metadata.json"]
    attempts = [(str(root / name), mode) for name in secrets for mode in "ra"]
    attempts.append(("/dev/zero", "r"))
    cells = [*cells_of("mistakes/columns_normalized")[:8], SPY.format(attempts=attempts)]
    write_notebook(root / "submission" / "final.ipynb", cells)
    write_notebook(root / "submission" / "draft.ipynb", ["1"])
    (root / "submission_metadata.json").write_text(json.dumps(metadata("2026-03-02T09:00:00Z")))
    results = autograde(root, **request.getfixturevalue(kernel))

    assert all((root / name).exists() for name in secrets)
    assert "RuntimeError: reached ['/dev/zero']" in results["output"]
    assert "Not graded: draft.ipynb" in results["output"]
    assert results["score"] == 85 * 0.9 and "costs 10%" in results["output"]
    *visible, hidden = results["tests"]
    assert hidden["visibility"] == "after_published" and "wrong axis" in hidden["output"]
    assert [int(test["number"]) for test in visible] == list(range(1, len(visible) + 1))
    shown = json.dumps([results["output"], visible]).lower()
    assert not [word for word in ("axis", "probabilities", "earlier") if word in shown]


@needs_sandbox
def test_an_endless_loop_and_a_lack_of_memory_are_named_and_spare_the_rest(root):
    first, second, *_ = cells_of()
    cells = [first, "while True: pass", "hoard = bytearray(10**10)", second]
    write_notebook(root / "submission" / "work.ipynb", cells)
    results = autograde(root)
    assert "time limit" in results["output"] and "ran out of memory" in results["output"]
    assert by_check(results)["codec"]["status"] == "passed"
    assert "not judged wrong" in by_check(results)["counts"]["output"]


@needs_sandbox
def test_no_notebook_is_the_students_move(root):
    results = autograde(root)
    assert results["score"] == 0
    assert "It is your move" in results["output"] and "no notebook" in results["output"]


def test_a_fault_of_ours_is_the_instructors_move(root):
    (root / "source" / "lib" / "grader" / "pipeline.py").write_text("raise ImportError")
    assert "instructor's move" in autograde(root)["output"]


@pytest.mark.parametrize(
    ("ending", "seconds", "words"),
    [
        ("kill -KILL $$", 575, "out of memory"),
        ("exec sleep 60", 1, "out of time"),
        ("trap '' TERM; sleep 1.5; kill -KILL $$", 1, "out of time"),
    ],
)
def test_a_grader_that_is_killed_leaves_the_reason(root, tmp_path, ending, seconds, words):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python").write_text(f"#!/bin/sh\n{ending}\n")
    (tmp_path / "bin" / "python").chmod(0o755)
    script = root / "run_autograder"
    script.write_text(script.read_text().replace("seconds=575", f"seconds={seconds}"))
    assert words in autograde(root, tmp_path)["output"]


@needs_sandbox
def test_the_bundle_carries_an_instructors_reference_and_templates(tmp_path):
    course = tmp_path / "course"
    (course / "templates").mkdir(parents=True)
    (course / "templates" / "gradescope.txt.j2").write_text("Our own words")
    (course / "my_module.py").write_text(OWN_REFERENCE)
    (course / "rubric.yaml").write_text(OWN_RUBRIC)
    (course / "text").write_text("to be or not " * 101 + "at all")
    archive = build(tmp_path, "--rubric", course / "rubric.yaml", "--corpus", course / "text")
    shutil.rmtree(course)
    root = unpack(archive, tmp_path / "autograder")
    cell = "text = open('input.txt').read()\nshare = text.count(' ') / len(text)"
    write_notebook(root / "submission" / "work.ipynb", [cell])
    results = autograde(root)
    assert (results["score"], results["output"]) == (7, "Our own words")


@needs_sandbox
def test_the_bundle_grades_by_the_names_rubric(tmp_path):
    words = {word for word in load_rubric().path.read_text().split() if word.isalpha()}
    (tmp_path / "names.txt").write_text("\n".join(sorted(words)).lower())
    archive = build(tmp_path, "--rubric", "names", "--corpus", tmp_path / "names.txt")
    root = unpack(archive, tmp_path / "autograder")
    write_notebook(root / "submission" / "work.ipynb", [NAMES])
    failed = {id_ for id_, test in by_check(autograde(root)).items() if test["status"] == "failed"}
    assert failed == {"heatmap"}  # which the notebook leaves out


def result_of(**fields):
    fixed = {"submission": "s", "title": "", "file": "", "text_sha256": "", "grader_version": ""}
    return Result(max_score=100, stand_in=False, **fixed, **fields)


@pytest.mark.parametrize(
    ("given", "score"),
    [
        (metadata("2026-03-02T07:15:00+00:00"), 80),
        (metadata("2026-03-01T23:15:01-08:00"), 72),
        (metadata("2026-03-02T23:00:01-08:00"), 64),
        (metadata("2026-04-01T00:00:00-08:00"), 60),
        (
            metadata(
                "2026-03-04T00:00:00Z",
                users=[{"assignment": None}, {"assignment": {"due_date": "2026-03-05T00:00:00Z"}}],
            ),
            80,
        ),
        (metadata("2026-03-04T12:00:00Z", users=[{"email": "ada@example.org"}]), 80),
        (metadata("2026-03-04T12:00:00Z", users=[{"name": "Bo Lee"}]), 72),
        (metadata("2026-03-04T12:00:00Z", users=[{"name": "Bo Li"}]), 60),
        (metadata("yesterday"), 80),
        ({"created_at": "2026-04-01T00:00:00Z", "assignment": {"due_date": None}}, 80),
        ([], 80),
    ],
)
def test_the_late_policy(rubric_file, given, score):
    assert with_late_penalty(result_of(score=80), load_rubric(rubric_file), given).score == score


def check_of(**fields):
    fixed = {"task": "", "title": "", "score": 0, "max_score": 3, "extra_credit": False}
    return CheckResult(**{"id": "text", "status": "missing", **fixed, **fields})


@pytest.mark.parametrize(
    ("container", "kind", "told", "final"),
    [(10**9, "memory", True, False), (10**9, "error", True, True), (2**32, "memory", False, True)],
)
def test_a_small_container_is_reported_and_a_grade_it_lowered_is_not_final(
    container, kind, told, final
):
    result = result_of(score=0, checks=(check_of(),), problems=(Problem(kind=kind, message=""),))
    results = to_results(result, rubric := load_rubric(), Pages(rubric), 0, container)
    assert ("the rubric needs 4 GB" in str(results["extra_data"]["for_staff"])) == told
    assert results["extra_data"]["final"] == final == ("not final" not in results["output"])


def test_doubts_are_for_staff_and_a_written_question_has_no_score():
    question = check_of(status="manual", question=Question(prompt="Why?", answer="Because."))
    doubt = Doubt(kind="typed", check="text", message="A secret doubt.")
    result = result_of(score=0, checks=(question,), review=(doubt,))
    results = to_results(result, rubric := load_rubric(), Pages(rubric), 0)
    assert results.pop("extra_data")["for_staff"] == ["Please review text: A secret doubt."]
    assert "secret" not in json.dumps(results)
    [test] = results["tests"]
    assert "Because." in test["output"] and not {"score", "max_score", "status"} & set(test)


def test_a_flood_of_errors_fits_the_platform_and_keeps_the_notes():
    problems = (Problem(kind="error", message="x" * 5000),) * 50
    result, rubric = result_of(score=0, problems=problems, notes=("A note",)), load_rubric()
    output = to_results(result, rubric, Pages(rubric), 0)["output"]
    assert len(output) < 100_000 and "A note" in output


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/memory.max": "1000", "a/b/memory.max": "max", "cpu.max": "50 100"}),
        (
            "2:memory:/docker/a\n1:cpu,cpuacct:/docker/a",
            {
                "memory/memory.limit_in_bytes": "1000",
                "cpu/cpu.cfs_quota_us": "50",
                "cpu/cpu.cfs_period_us": "100",
            },
        ),
    ],
)
def test_a_containers_limits_are_found(tmp_path, monkeypatch, membership, files):
    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    assert (machine.cores(), machine.memory()) == (1, 1000)


@pytest.mark.parametrize(("time", "score"), [("05T23:59:59", 80), ("06T00:00:00", 72)])
def test_an_extension_lasts_until_its_minute_ends(tmp_path, time, score):
    (path := tmp_path / "rubric.yaml").write_text(
        "extends: default\nlate:\n  percent_per_day: 10\n  timezone: UTC\n"
        "  extensions: {Bo Lee: 2026-03-05 23:59}\n"
    )
    given = metadata(f"2026-03-{time}Z", users=[{"name": "Bo Lee"}])
    assert with_late_penalty(result_of(score=80), load_rubric(path), given).score == score
