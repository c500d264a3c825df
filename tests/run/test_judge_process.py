"""The judge is forked from the kernel server, yet is part of the grader and hidden from kernels."""

import subprocess
import sys

import pytest
from grader.reference.step1 import stand_in
from helpers import FIXTURES, read_results, run_grade, write_notebook

from grader.rubric.loading import load_rubric
from grader.run import judges
from grader.run.isolation import can_fork
from grader.run.launcher import Launcher

pytestmark = pytest.mark.skipif(not can_fork(), reason="without fork the judge shares nothing")

RUBRIC = """
extends: default
title: Length
reference: length.py
text: {name: input.txt}
checks:
  length: {title: Length, points: 1, next_step: Count the characters.}
"""
REFERENCE = """
import os, pathlib, torch
from grader.checks import Assignment, Number

def length(work):
    return len(work.text)

def twin(work, rng, full):
    %s
    return work.text[:2000]

ASSIGNMENT = Assignment(checks=[Number("length", length)], twin=twin)
"""
SOLUTION = "import torch\nprint(len(open('input.txt').read()))"
# It names each marker that it finds in its own memory, without ever holding one itself.
SEARCH = r"""
import ctypes, os, re, socket
found = set()
for line in open("/proc/self/maps").readlines():
    if line.split()[1].startswith("rw") and "/" not in line:
        start, stop = (int(end, 16) for end in line.split()[0].split("-"))
        memory = (ctypes.c_char * (stop - start)).from_address(start)
        found.update(re.findall(rb"mark[e]r-of-(\w+)!", memory))
for descriptor in range(200):
    try:
        other = socket.socket(fileno=os.dup(descriptor))
    except OSError:
        continue
    peer = int.from_bytes(other.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], "little")
    if peer not in (0, os.getpid()) and not other.getsockname():  # Jupyter's have a name
        found.add(b"socket")
raise RuntimeError(sorted(each.decode() for each in found))
"""


def grade_with(folder, statement, notebooks, **options):
    (folder / "length.yaml").write_text(RUBRIC)
    (folder / "length.py").write_text(REFERENCE % statement)
    (folder / "input.txt").write_text(stand_in.build()[:5000])
    for name, cells in notebooks.items():
        write_notebook(folder / "in" / f"{name}.ipynb", cells)
    arguments = "in", "--rubric", "length.yaml", "--corpus", "input.txt", "--jobs", "1"
    return run_grade(*arguments, cwd=folder, **options), read_results(folder / "graded")


def test_a_reference_has_the_graders_surroundings_and_plain_torch(tmp_path):
    statement = (
        "torch.ones(1, requires_grad=True).backward(); "
        "print(os.environ['COURSE'], pathlib.Path('length.yaml').exists())"
    )
    done, results = grade_with(tmp_path, statement, {"a": [SOLUTION]}, env={"COURSE": "LM1"})
    assert (done.returncode, results["a"]["score"]) == (0, 1)
    assert "LM1 True" in done.stderr


@pytest.mark.parametrize(
    ("fault", "times", "told"),
    [
        ("os._exit(1)", 2, "judge's process ended"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("bytearray(4 * 10**9)", 1, "MemoryError"),
    ],
)
def test_a_fault_in_the_judge_costs_no_points_and_spares_the_others(tmp_path, fault, times, told):
    statement = f"if open('calls', 'a').write('x') and os.path.getsize('calls') <= {times}: {fault}"
    notebooks = {"a": [SOLUTION], "b": [SOLUTION, "2"]}
    done, results = grade_with(tmp_path, statement, notebooks)
    assert (done.returncode, results["a"]["score"], results["b"]["score"]) == (3, None, 1)
    assert told in results["a"]["problems"][0]["message"]
    assert "length.py" not in results["a"]["problems"][0]["message"]
    done, results = grade_with(tmp_path, statement, notebooks)
    assert (done.returncode, results["a"]["score"]) == (0, 1)


def test_a_judge_that_is_stuck_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(judges, "SECONDS", 4)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "length.yaml").write_text(RUBRIC)
    stuck = "if not os.path.exists('once'): open('once', 'w').close(); os.read(os.pipe()[0], 1)"
    (tmp_path / "length.py").write_text(REFERENCE % stuck)
    with Launcher() as launcher:
        pool = judges.JudgePool(load_rubric("length.yaml"), "ab" * 2000, launcher, 1)
        launcher.preload_for(REFERENCE)
        pool.warm_up()
        assert pool.call("first_twin", "seed").text == "ab" * 1000
    assert (tmp_path / "once").exists()


def test_the_cache_follows_the_files_that_a_reference_reads(tmp_path):
    statement = "print('judged', open('data').read())"
    judged = []
    for content in "aab":
        (tmp_path / "data").write_text(content)
        judged.append("judged" in grade_with(tmp_path, statement, {"a": [SOLUTION]})[0].stderr)
    assert judged == [True, False, True]


def test_a_kernel_inherits_nothing_of_the_judge(tmp_path):
    notebooks = {
        "a": [SOLUTION, "print('marker-of-classmate!')"],
        "b": [SOLUTION, "mine = 'marker-of-itself!'", SEARCH],
    }
    statement = "print('marker-of-reference!')"
    _, results = grade_with(tmp_path, statement, notebooks, env={"TOKEN": "marker-of-variable!"})
    assert results["b"]["problems"][0]["message"] == "RuntimeError: ['itself']"


def test_the_grader_itself_loads_no_torch(tmp_path):
    (tmp_path / "text").write_text(stand_in.build(), newline="")
    program = (
        "import sys, grader\n"
        "print(grader.grade(sys.argv[1], corpus=sys.argv[2], trust=True).score)\n"
        "print('torch' in sys.modules)"
    )
    arguments = sys.executable, "-c", program, FIXTURES / "right/plain.ipynb", tmp_path / "text"
    assert subprocess.check_output(arguments, text=True).split() == ["105.0", "False"]
