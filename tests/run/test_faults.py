"""A fault of the machine is tried again, and is never a trace or in the cache."""

import shutil
import signal
import threading
import time
from types import SimpleNamespace

import psutil
import pytest
from helpers import needs_sandbox, notebook_bytes

from grader.cache import Cache
from grader.errors import GraderError, UsageError
from grader.intake.notebook import read_notebook
from grader.intake.submission import Submission
from grader.rubric.loading import load_rubric
from grader.run import watchdog
from grader.run.launcher import Launcher
from grader.run.runs import Order, Runs, stopped_by

pytestmark = needs_sandbox

WAIT = """import os, time
open('pid.tmp', 'w').write(str(os.getpid())); os.rename('pid.tmp', 'pid')
while os.path.exists('pid'): time.sleep(0.01)
raise ValueError('done')"""
RUBRIC = load_rubric(None)


@pytest.fixture(scope="module")
def launcher():
    with Launcher() as launcher:
        yield launcher


@pytest.fixture
def runs(launcher, tmp_path):
    return Runs(RUBRIC, launcher, "landlock", Cache(tmp_path), (), 2, None)


def start(runs, *cells, kind="course"):
    submission = Submission("a", read_notebook("a.ipynb", notebook_bytes(cells)), {})
    return runs.start(submission, Order("text", kind, probe={"sides": [2, 9]}))


def waiting_kernel(runs, but=()):
    """The process and the marker of a kernel that has come to `WAIT`."""
    for _ in range(2000):
        for marker in runs.launcher.disk.folder.glob("*/home/work/pid"):
            if marker not in but:
                return psutil.Process(int(marker.read_text())), marker
        time.sleep(0.01)
    raise AssertionError("no kernel came")


def messages(running):
    return [each.breach or each.raised.message for each in running.result().incidents]


def cached(runs):
    return list(runs.cache.folder.glob("*.zip"))


@pytest.mark.parametrize("kind", ["course", "twin"])
@pytest.mark.parametrize("victim", ["kernel", "server"])
def test_a_run_that_is_killed_from_outside_is_tried_again(runs, victim, kind):
    running = start(runs, WAIT, kind=kind)
    kernel, marker = waiting_kernel(runs)
    (kernel if victim == "kernel" else kernel.parent()).kill()
    waiting_kernel(runs, but=[marker])[1].unlink()
    assert messages(running) == ["done"]


def test_the_second_try_is_alone_and_the_last(runs):
    other = start(runs, WAIT, "pass")
    _, others_marker = waiting_kernel(runs)
    running = start(runs, WAIT)
    kernel, marker = waiting_kernel(runs, but=[others_marker])
    kernel.terminate()
    time.sleep(0.8)
    assert set(runs.launcher.disk.folder.glob("*/home/work/pid")) <= {marker, others_marker}
    others_marker.unlink()
    waiting_kernel(runs, but=[marker])[0].kill()
    with pytest.raises(GraderError, match="killed from outside"):
        running.result()
    assert (messages(other), len(cached(runs))) == (["done"], 1)


def test_a_notebook_that_kills_itself_has_crashed(runs):
    assert messages(start(runs, f"import os\nos.kill(os.getpid(), {signal.SIGKILL:d})")) == [
        "crash"
    ]


def test_a_full_disk_gives_no_trace(runs, monkeypatch):
    with pytest.raises(GraderError, match="is full"):
        start(runs, "raise OSError(28, 'as a write does')").result()
    running = start(runs, WAIT)
    waiting_kernel(runs)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(GraderError, match="is full"):
        running.result()
    assert not cached(runs)


def test_one_submission_can_be_stopped(runs):
    with stopped_by(stop := threading.Event()):
        running = start(runs, WAIT)
    kernel, _ = waiting_kernel(runs)
    stop.set()
    with pytest.raises(GraderError, match="stopped"):
        running.result()
    assert not kernel.is_running() and not cached(runs)
    assert messages(start(runs, "raise ValueError('next')")) == ["next"]


def test_a_rerun_without_jupyter_meets_the_same_errors(runs):
    cells = (
        "from IPython.display import clear_output\nclear_output(); display(1)\n1 / 0\n2",
        "import asyncio, os\nawait asyncio.sleep(0)\nexit()",
        "os._exit(3)\n[][0]",
    )
    main, twin = (start(runs, *cells, kind=kind).result().incidents for kind in ("course", "twin"))
    assert [(each.cell, each.line) for each in main] == [(1, 3), (2, 3), (3, 1), (3, 2)]
    assert twin == main


def test_a_package_that_the_rubric_lists_must_be_installed(launcher):
    rubric = RUBRIC.model_copy(update={"packages": ("NumPy>=1", "numpy<1", "not-installed")})
    with pytest.raises(UsageError, match=r"pip install 'numpy<1' not-installed$"):
        Runs(rubric, launcher, "landlock", Cache(None), (), 1, None)


def test_sleep_counts_where_every_process_is_called_running(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    monkeypatch.setattr(watchdog, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(watchdog, "_has_busy_thread", lambda _: False)
    with psutil.Popen(["cat"], stdin=-1, start_new_session=True) as sleeper:
        clock = iter(range(100))
        monkeypatch.setattr(watchdog, "time", SimpleNamespace(monotonic=lambda: next(clock) / 10))
        watching = watchdog.Watchdog(sleeper.pid, tmp_path, RUBRIC.limits)
        for _ in range(10):
            watching.poll()
    assert watching.seconds > 0.75
