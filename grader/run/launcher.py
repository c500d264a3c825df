"""Starts and ends kernel processes: forked from a warm server, or plain where fork is unsafe."""

import json
import os
import re
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, Self

from grader.kernel.process.cleanup import remove_tree
from grader.kernel.spec import RunFolder
from grader.run.faults import MachineFault, ScratchDisk, Stopped
from grader.run.isolation import can_fork
from grader.run.processes import kill_family, last_words, start_python

# The heavy libraries, each with what in a notebook's source calls for it.
PRELOADS = {
    "torch": r"\btorch\b",
    "matplotlib.pyplot": r"\b(matplotlib|pylab|seaborn)\b|\.(plot|style|hist)\b",
    "pandas": r"\b(pandas|seaborn)\b",
    "seaborn": r"\bseaborn\b",
    "scipy.sparse": r"\bscipy\b",
    "requests": r"\brequests\b",
}
LONGEST_SOCKET_FOLDER = 60


@dataclass(frozen=True)
class Kernel:
    pid: int
    end: Callable[[], int]  # kills it and all that it started, and returns its exit code


class Launcher:
    """Owns the scratch folder and every kernel. Safe to share between threads."""

    def __init__(self) -> None:
        self.closed = False
        self._numbers = count()
        self._lock = threading.RLock()
        self._preloaded: list[str] = []
        self._plain: set[Popen[bytes]] = set()
        self._server: _Server | None = None

    def __enter__(self) -> Self:
        """Start the server at once, so that it loads Jupyter while the caller reads its files."""
        short = len(tempfile.gettempdir()) < LONGEST_SOCKET_FOLDER or os.name != "posix"
        scratch = tempfile.mkdtemp(prefix="grader-", dir=None if short else "/tmp")
        self.disk = ScratchDisk(Path(scratch).resolve())
        self.disk.folder.chmod(0o711)
        self._server = _Server(self.disk.folder) if can_fork() else None
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def forks(self) -> bool:
        return bool(self._server)

    def new_folder(self) -> RunFolder:
        if self.closed:
            raise Stopped
        return RunFolder(self.disk.folder / str(next(self._numbers)))

    def preload_for(self, source: str) -> None:
        """Have the server import what this source needs. Returns at once."""
        wanted = [
            name
            for name, hint in PRELOADS.items()
            if name not in self._preloaded and re.search(hint, source)
        ]
        if wanted and self._server:
            with self._lock:
                self._living_server().send({"preload": wanted})
                self._preloaded += wanted

    def keep_freed_memory(self) -> None:
        """From now on, kernels trade about 20 MB each for a tenth of their time."""
        if self._server:
            with self._lock:
                self._living_server().send({"keep_freed": True})

    def start(self, folder: RunFolder, *descriptors: int) -> Kernel:
        """Only a forked kernel can be handed a descriptor."""
        with self._lock:
            if not self._server:
                process = self._start_plain("grader.kernel", folder.root, log=folder.log)
                return Kernel(process.pid, partial(self._end_plain, process))
            server = self._living_server()
            pid = server.ask({"start": str(folder.root)}, *descriptors)
            return Kernel(pid, partial(self._end_forked, server, pid))

    def start_worker(self, module: str) -> tuple[IO[bytes], IO[bytes]]:
        """Start `module` outside the sandbox. Returns at once, with its output and its input."""
        with self._lock:
            if not self._server:
                process = self._start_plain(module, log=self.disk.folder / "log", stdout=PIPE)
                assert process.stdout and process.stdin
                return process.stdout, process.stdin
            ours, theirs = socket.socketpair()
            with ours, theirs:  # its files keep our end open
                self._living_server().send({"worker": module}, theirs.fileno())
                return ours.makefile("rb"), ours.makefile("wb")

    def close(self) -> None:
        self.closed = True
        with self._lock:
            if self._server:
                self._server.close()
            for process in list(self._plain):
                self._end_plain(process)
        remove_tree(self.disk.folder)

    def _living_server(self) -> "_Server":
        if self.closed:
            raise Stopped
        assert self._server
        if self._server.process.poll() is not None:
            self._server.close()
            self._server = _Server(self.disk.folder)
            self._server.send({"preload": self._preloaded})
        return self._server

    def _end_forked(self, server: "_Server", pid: int) -> int:
        try:
            with self._lock:
                return server.ask({"end": pid})
        except MachineFault:
            kill_family(pid)
            raise

    def _start_plain(
        self, module: str, *arguments: Path, log: Path, stdout: int = DEVNULL
    ) -> Popen[bytes]:
        if self.closed:
            raise Stopped
        self._plain = {process for process in self._plain if process.poll() is None}
        home = self.disk.folder
        process = start_python(module, *arguments, home=home, log=log, stdin=PIPE, stdout=stdout)
        self._plain.add(process)
        return process

    def _end_plain(self, process: Popen[bytes]) -> int:
        kill_family(process.pid)
        with suppress(OSError), process:  # which closes its pipes
            pass
        return process.wait()


class _Server:
    """The grader's end of the kernel server. For one thread at a time."""

    def __init__(self, scratch: Path) -> None:
        self._log = scratch / "log"
        self._has_forked = False
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            streams = {"stdin": theirs.fileno(), "stdout": DEVNULL}
            self.process = start_python(
                "grader.kernel", "--serve", scratch, home=scratch, log=self._log, **streams
            )

    def send(self, request: dict[str, Any], *descriptors: int) -> None:
        self._has_forked |= "start" in request or "worker" in request
        with suppress(OSError):  # the reply that does not come reports it
            socket.send_fds(self._requests, [json.dumps(request).encode()], descriptors)

    def ask(self, request: dict[str, Any], *descriptors: int) -> int:
        self.send(request, *descriptors)
        try:
            return int(self._requests.recv(64))
        except (OSError, ValueError):
            self.close()
            raise MachineFault(f"The kernel server has stopped. {last_words(self._log)}") from None

    def close(self) -> None:
        if not self._has_forked:  # it has nothing to end, and may be in the middle of an import
            self.process.kill()
        self._requests.close()
        self.process.wait()
