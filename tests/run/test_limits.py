"""A cell that meets a limit costs only what depends on it, and a stopped run leaves nothing."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from helpers import cells_of, command, grade_all, needs_sandbox, read_results, write_notebook

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the cells use signals and fork")

RUBRIC = """\
extends: default
limits: {cell_timeout: 2, timeout: 7, memory: 300M, disk: 150M, file_size: 60M, processes: 8}
"""
# The twin run, on a short text, is spared the wait.
FIRST = "import os, subprocess, time\nkept = 1\nmain = os.path.getsize('input.txt') > 10**6"
# Its message shows that the cell ran, with what the cells before it had left.
LAST = "raise ValueError(kept)"
STUBBORN = "while main:\n    try: time.sleep(1)\n    except BaseException: pass"
SPARSE = "for name in 'abc':\n    with open(name, 'w') as file: file.truncate(55_000_000)"
UNNAMED = "import tempfile\nheld = [tempfile.TemporaryFile() for _ in 'abc']\n"
# name: (cell, kind, what the message says)
FAULTS = {
    "loop": ("while main: pass", "timeout", "2 seconds for one cell"),
    "stubborn": (STUBBORN, "timeout", "2 seconds for one cell"),
    "stopped": (
        "import signal\nif main: os.kill(os.getpid(), signal.SIGSTOP)",
        "timeout",
        "2 seconds for one cell",
    ),
    "exit": ("os._exit(0)", "crash", "died"),
    "segfault": ("import ctypes; ctypes.string_at(0)", "crash", "died"),
    "error": ("1 / 0", "error", "ZeroDivisionError"),
    "disk": (SPARSE, "crash", "150 MB"),
    "many_files": ("for n in range(21_000 * main): os.symlink('a', str(n))", "crash", "disk"),
    "deep_folders": ("os.makedirs('d/' * 200)", "crash", "disk"),
    "brief_commands": ("if main: os.system('while :; do env true; done')", "timeout", "2 seconds"),
    "processes": ("for _ in range(12): subprocess.Popen(['sleep', '30'])", "crash", "8 processes"),
}
ON_LINUX = {
    "one_allocation": ("big = b'x' * 10**9", "memory", "300 MB"),
    "growth": ("big = []\nwhile main: big.append(b'x' * 10**7)", "memory", "300 MB"),
    "unnamed_files": (UNNAMED + "for file in held: file.truncate(55_000_000)", "crash", "150 MB"),
    "file_size": ("with open('a', 'w') as file: file.truncate(61_000_000)", "error", "60 MB"),
}
FAULTS |= ON_LINUX if sys.platform == "linux" else {}
OTHERS = {
    "overall": [FIRST, *["time.sleep(1.6 * main)"] * 8, LAST],
    "replay": [
        FIRST,
        "kept += 1\n1 / 0\nos._exit(1)\nkept += 10\n[][0]",
        "kept *= 5\nos.abort()",
        LAST,
    ],
    "flood": [FIRST, "for _ in range(300): print('x' * 10**5)", LAST],
    "goes_on": [
        FIRST,
        "import nothing\nkept += 1\n%nothing\nassert False\nkept += 1; exit()",
        LAST,
    ],
    "slow_twice": [FIRST, "while main: pass\nkept += 1\nwhile main: pass\nkept += 1", LAST],
    "silenced": [
        FIRST + "\nshell = get_ipython()\nshell.set_custom_exc((KeyError,), lambda *_, **__: None)",
        "shell.showtraceback = shell.showsyntaxerror = lambda *_, **__: None\n{}[0]\n1 / 0",
        "\n1 +",
        "shell.showtraceback = None\n1 / 0\nkept += 1",
        LAST,
    ],
    "out_of_order": ["print(later)", "later = 1"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("limits")


@pytest.fixture(scope="module")
def results(folder):
    (folder / "rubric.yaml").write_text(RUBRIC)
    notebooks = {name: [FIRST, cell, "kept += 1", LAST] for name, (cell, _, _) in FAULTS.items()}
    return grade_all(folder, notebooks | OTHERS, "--rubric", folder / "rubric.yaml", "--jobs", 4)


def outline(result):
    return [(problem["kind"], problem["cell"]) for problem in result["problems"]]


@pytest.mark.parametrize("name", FAULTS)
def test_the_cell_and_the_limit_are_named_and_later_cells_run(results, name):
    _, kind, words = FAULTS[name]
    assert outline(results[name]) == [(kind, 2), ("error", 4)]
    fault, last = results[name]["problems"]
    assert words in fault["message"]
    assert last["message"] == "ValueError: 2"


def test_the_overall_limit_ends_the_run(results):
    [problem] = results["overall"]["problems"]
    assert "overall time limit of 7 seconds" in problem["message"]


@pytest.mark.parametrize(
    ("name", "problems", "kept"),
    [
        ("replay", [("error", 2, 2), ("crash", 2, 3), ("error", 2, 5), ("crash", 3, 2)], 60),
        ("goes_on", [("error", 2, line) for line in (1, 3, 4, 5)], 3),
        ("slow_twice", [("timeout", 2, 1), ("timeout", 2, 3)], 3),
        ("silenced", [("error", 2, 2), ("error", 2, 3), ("error", 3, 2), ("error", 4, 2)], 2),
    ],
)
def test_a_failed_statement_is_listed_once_and_the_others_run(results, name, problems, kept):
    *found, last = results[name]["problems"]
    assert [(each["kind"], each["cell"], each["line"]) for each in found] == problems
    assert last["message"] == f"ValueError: {kept}"


def test_a_flood_of_output_is_dropped(results, folder):
    assert outline(results["flood"]) == [("error", 3)]
    assert sum(path.stat().st_size for path in (folder / "out/flood").iterdir()) < 500_000


def test_out_of_order_advice(results):
    [problem] = results["out_of_order"]["problems"]
    assert "restart and run all" in problem["next_step"]


def test_a_dead_kernel_costs_no_points(tmp_path):
    cells = cells_of()[:8]
    result = grade_all(tmp_path, {"a": [*cells[:4], "import os\nos._exit(0)", *cells[4:]]})["a"]
    assert (result["score"], outline(result)) == (100, [("crash", 5)])


def test_a_forecast_costs_no_points(tmp_path):
    """Only the first turns are slow, so a loop that is listed as too long was stopped early."""
    loop = (
        "import time\nfor turn in range(10**4):\n    end = time.thread_time() + 0.06 * (turn < 8)\n"
        "    while time.thread_time() < end: pass\n"
    )
    caught = "try:\n" + textwrap.indent(loop + "plays = whole\n", " ") + "except: pass"
    first, *others = cells_of()
    notebooks = {
        "spare": [first, *others, loop],
        "needed": [first, "whole, plays = plays, ''", caught, *others],
    }
    results = grade_all(tmp_path, notebooks, "--cell-timeout", 3)
    assert (results["spare"]["score"], results["needed"]["score"]) == (105, 105)
    assert outline(results["spare"]) == [("timeout", len(others) + 2)]
    assert not results["needed"]["problems"]


@needs_sandbox
def test_a_busy_machine_causes_no_time_out(tmp_path):
    """With eight rivals for one core, this work takes several times the limit by the clock."""
    work = (
        "def work():\n    end = time.process_time() + 0.25 * main\n"
        "    while time.process_time() < end: pass"
    )
    thread = "import threading\nt = threading.Thread(target=work)\nt.start()\nt.join()"
    wait = "open('here', 'w').close()\nwhile main and os.path.exists('here'): time.sleep(0.01)"
    write_notebook(tmp_path / "a.ipynb", [FIRST, work, wait, "work()", thread, LAST])
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        grader = start(tmp_path, scratch, "a.ipynb", "--cell-timeout", "1.5", "--jobs", "1")
        rivals = [psutil.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(8)]
        try:
            for rival in rivals:
                rival.suspend()
            marker = wait_for(lambda: next(Path(scratch).glob("*/*/home/work/here"), None), grader)
            kernel = psutil.Process(grader.pid).children()[0].children()[0]
            crowd(kernel, rivals)
            marker.unlink()
            wait_for(lambda: not kernel.is_running())
        finally:
            for rival in rivals:
                rival.kill()
                rival.wait()
            grader.wait()
    assert outline(read_results(tmp_path / "graded")["a"]) == [("error", 6)]


def crowd(kernel, rivals):
    core = [min(os.sched_getaffinity(0))]
    for thread in kernel.threads():
        os.sched_setaffinity(thread.id, core)
    for rival in rivals:
        rival.cpu_affinity(core)
        rival.resume()


def start(folder, scratch, *arguments, **variables):
    os.chmod(scratch, 0o755)
    return subprocess.Popen(
        [command("grade"), *arguments, "--trust"],
        cwd=folder,
        env={**os.environ, "GITHUB_STEP_SUMMARY": "", "TMPDIR": scratch, **variables},
        stdout=subprocess.DEVNULL,
        # A shell that runs the tests in the background has this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_for(condition, process=None):
    for _ in range(6000):
        if found := condition():
            return found
        assert not process or process.poll() is None
        time.sleep(0.02)
    raise AssertionError("it never happened")


def lives(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("name", "plain"), [("SIGINT", ""), ("SIGTERM", ""), ("SIGKILL", ""), ("SIGKILL", "1")]
)
def test_a_stopped_run_leaves_nothing(tmp_path, name, plain):
    stuck = "subprocess.Popen(['sleep', '100'])\nopen('here', 'w').close()\ntime.sleep(100)"
    write_notebook(tmp_path / "in/a.ipynb", ["1"])
    write_notebook(tmp_path / "in/b.ipynb", [FIRST, stuck])
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        grader = start(tmp_path, scratch, "in", "--jobs", "1", GRADER_PLAIN_KERNEL=plain)
        try:
            wait_for(lambda: any(Path(scratch).glob("*/*/home/work/here")), grader)
            started = psutil.Process(grader.pid).children(recursive=True)
        finally:
            grader.send_signal(getattr(signal, name))
        assert grader.wait() == (-9 if name == "SIGKILL" else 130)
        assert len(started) >= 2
        wait_for(lambda: not any(map(lives, started)))
        assert os.listdir(scratch) == []
    out = tmp_path / "graded"
    assert len(list(out.glob(".cache/*.json"))) == 1  # the next command need not run the first
    assert not (out / "b").exists() and not list(out.rglob("*.partial"))
