"""Starts and ends kernel processes: forked from a warm server, or plain where fork is unsafe."""

import json
import os
import re
import site
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

import psutil

from grader.errors import GraderError
from grader.kernel.process.cleanup import remove_tree
from grader.kernel.spec import RunFolder
from grader.machine import cache_folder
from grader.run.isolation import can_fork

# What the libraries need to load. No other variable of the instructor's reaches a notebook.
INHERITED_VARIABLES = (
    "LD_LIBRARY_PATH",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "SYSTEMROOT",
    "COMSPEC",
)
# The heavy libraries, each with what in a notebook's source calls for it.
PRELOADS = {
    "torch": r"\btorch\b",
    "matplotlib.pyplot": r"\b(matplotlib|pylab|seaborn)\b|\.(plot|style|hist)\b",
    "pandas": r"\b(pandas|seaborn)\b",
    "seaborn": r"\bseaborn\b",
    "scipy.sparse": r"\bscipy\b",
    "requests": r"\brequests\b",
}
# Huge pages save page faults, which are a fifth of a forked kernel's time. The rest hands a
# text-sized tensor back to the system as soon as it is freed.
ALLOCATOR = ("hugetlb=1", "arena_max=1", "mmap_threshold=4000000", "trim_threshold=8000000")
LONGEST_SOCKET_FOLDER = 60


class Launcher:
    """Owns the scratch folder and every kernel. Safe to share between threads."""

    def __init__(self) -> None:
        self.closed = False
        self._numbers = count()
        self._lock = threading.Lock()
        self._preloaded: set[str] = set()
        self._plain: dict[int, subprocess.Popen[bytes]] = {}
        self._scratch: Path | None = None
        self._server: subprocess.Popen[bytes] | None = None
        self._requests: socket.socket | None = None

    def __enter__(self) -> Self:
        """Start the server at once, so that it loads Jupyter while the caller reads its files."""
        short = len(tempfile.gettempdir()) < LONGEST_SOCKET_FOLDER or os.name != "posix"
        self._scratch = Path(
            tempfile.mkdtemp(prefix="grader-", dir=None if short else "/tmp")
        ).resolve()
        self._scratch.chmod(0o711)
        if can_fork():
            self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self._server = self._spawn(
                    "--serve", self._scratch, log=self._scratch / "log", stdin=theirs.fileno()
                )
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def new_folder(self) -> RunFolder:
        with self._lock:
            return RunFolder(self._folder() / str(next(self._numbers)))

    def preload_for(self, source: str) -> None:
        """Have the server import what this source needs. Returns at once."""
        wanted = [
            name
            for name, hint in PRELOADS.items()
            if name not in self._preloaded and re.search(hint, source)
        ]
        if wanted:
            with self._lock:
                self._refuse_if_closed()
                self._preloaded.update(wanted)
                if self._server:
                    self._send({"preload": wanted})

    def _refuse_if_closed(self) -> None:
        if self.closed:
            raise GraderError("Grading was stopped.")

    def _folder(self) -> Path:
        self._refuse_if_closed()
        assert self._scratch, "a launcher is used in a with statement"
        return self._scratch

    def start(self, folder: RunFolder) -> int:
        if self._server:
            return self._ask({"start": str(folder.root)})
        with self._lock:
            process = self._spawn(folder.root, log=folder.log, stdin=subprocess.PIPE)
            self._plain[process.pid] = process
        return process.pid

    def start_worker(self, module: str, descriptor: int) -> None:
        """Have the server fork `module.serve(descriptor)`, which runs outside the sandbox."""
        with self._lock:
            self._refuse_if_closed()
            self._send({"worker": module}, descriptor)

    def end(self, pid: int) -> int:
        """Kill a kernel and all that it started, and return its exit code."""
        if self._server:
            return self._ask({"end": pid})
        process = self._plain.pop(pid, None)
        if process is None:
            raise GraderError("Grading was stopped.")
        for member in family(pid):
            with suppress(psutil.Error):
                member.kill()
        process.communicate()
        return process.returncode

    def close(self) -> None:
        self.closed = True
        if self._server and self._requests:
            with self._lock:
                self._requests.close()
            self._server.wait()
        for pid in list(self._plain):
            with suppress(GraderError):
                self.end(pid)
        if self._scratch:
            remove_tree(self._scratch)

    def _send(self, request: dict[str, Any], *descriptors: int) -> None:
        assert self._requests
        with suppress(OSError):  # the reply that does not come reports it
            socket.send_fds(self._requests, [json.dumps(request).encode()], descriptors)

    def _ask(self, request: dict[str, Any]) -> int:
        assert self._requests
        with self._lock:
            self._send(request)
            try:
                return int(self._requests.recv(64))
            except (OSError, ValueError):
                raise GraderError(
                    f"The kernel server has stopped. {last_words(self._folder() / 'log')}"
                ) from None

    def _spawn(self, *arguments: str | Path, log: Path, stdin: int) -> subprocess.Popen[bytes]:
        environment = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        package_parent = str(Path(__file__).parents[2])
        environment.update(
            dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
            **dict.fromkeys(("HOME", "USERPROFILE", "IPYTHONDIR", "TEMP"), str(self._folder())),
            PATH=os.defpath if os.name == "posix" else os.environ["PATH"],
            PYTHONPATH=os.environ.get("PYTHONPATH", "")
            if package_parent in site.getsitepackages()
            else package_parent,
            PYTHONUSERBASE=site.getuserbase(),
            GLIBC_TUNABLES=":".join(f"glibc.malloc.{each}" for each in ALLOCATOR),
            PYTHONHASHSEED="0",
            PYTHONUTF8="1",
            LANG="C.UTF-8",
            MPLBACKEND="agg",
            MPLCONFIGDIR=str(cache_folder() / "matplotlib"),
            CUDA_VISIBLE_DEVICES="",
        )
        with log.open("wb") as errors:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "grader.kernel", *arguments],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                env=environment,
                cwd=self._folder(),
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
        with suppress(OSError, psutil.Error):
            if other == pid or os.getpgid(other) == pid:
                members.append(psutil.Process(other))
    return members


def last_words(log: Path) -> str:
    with suppress(OSError):
        return log.read_text(errors="replace").strip()[-1500:]
    return ""
