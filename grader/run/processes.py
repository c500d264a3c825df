"""Starts the Pythons that run notebooks, and finds and ends all that those start."""

import os
import site
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from grader.machine import cache_folder

# What the libraries need to load. No other variable of the instructor's reaches a notebook.
INHERITED_VARIABLES = (
    "LD_LIBRARY_PATH",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "SYSTEMROOT",
    "COMSPEC",
)
# Huge pages save page faults, which are a fifth of a forked kernel's time. The thresholds hand a
# text-sized tensor back to the system as soon as it is freed.
ALLOCATOR = "hugetlb=1 arena_max=1 mxfast=0 mmap_threshold=4000000 trim_threshold=8000000"


def start_python(
    module: str, *arguments: str | Path, home: Path, log: Path, stdin: int, stdout: int
) -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    package_parent = str(Path(__file__).parents[2])
    environment.update(
        dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        **dict.fromkeys(("HOME", "USERPROFILE", "IPYTHONDIR", "TEMP"), str(home)),
        PATH=os.defpath if os.name == "posix" else os.environ["PATH"],
        PYTHONPATH=os.environ.get("PYTHONPATH", "")
        if package_parent in site.getsitepackages()
        else package_parent,
        PYTHONUSERBASE=site.getuserbase(),
        GLIBC_TUNABLES=":".join(f"glibc.malloc.{each}" for each in ALLOCATOR.split()),
        PYTHONHASHSEED="0",
        PYTHONUTF8="1",
        LANG="C.UTF-8",
        MPLBACKEND="agg",
        MPLCONFIGDIR=str(cache_folder() / "matplotlib"),
        NOTEBOOK_GRADER="1",  # by which a self-check knows to do nothing
        CUDA_VISIBLE_DEVICES="",
    )
    with log.open("wb") as errors:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=stdin,
            stdout=stdout,
            stderr=errors,
            env=environment,
            cwd=home,
            start_new_session=True,  # it must survive a Ctrl-C, to clean up after it
        )


def family(pid: int) -> list[psutil.Process]:
    """A kernel and the processes that it started."""
    members = []
    if os.name != "posix":
        with suppress(psutil.Error):
            members = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        return members
    for other in psutil.pids():
        try:
            if other == pid or os.getpgid(other) == pid:
                members.append(psutil.Process(other))
        except (OSError, psutil.Error):
            pass
    return members


def kill_family(pid: int) -> None:
    for member in family(pid):
        with suppress(psutil.Error):
            member.kill()


def last_words(log: Path) -> str:
    with suppress(OSError):
        return log.read_text(errors="replace").strip()[-1500:]
    return ""
