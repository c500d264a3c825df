"""Makes the run's folder look like wherever the notebook was written.

This is a convenience for honest notebooks, not a defence: the sandbox does not rely on it.
"""

import os
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from grader.kernel.process.cleanup import end_with_grader
from grader.kernel.spec import RunFolder, RunSpec, is_own_name

SHIMMED_COMMANDS = (
    "wget",
    "curl",
    "pip",
    "pip3",
    "conda",
    "apt-get",
    "nvidia-smi",
    "gdown",
    "grade",
)
# Git on Windows may have changed its line ends.
SHIM = Path(__file__).with_name("shim.sh").read_bytes().replace(b"\r\n", b"\n")
KAGGLE_INPUTS = ("/kaggle/input/", "../input/")
KAGGLE_DATASET = "/kaggle/input/dataset"
STAT = os.stat  # as it is before it is intercepted

Use = Literal["look", "list", "read", "update", "create"]


def end_request(home: Path, pid: int) -> Path:
    """The file by which a notebook asks the watchdog to end one of its processes."""
    return home / f".end-{pid}"


class PathEmulation:
    active: ClassVar["PathEmulation | None"] = None

    def __init__(self, spec: RunSpec, folder: RunFolder, libraries: list[Path]) -> None:
        self.spec = spec
        self.folder = folder
        self._read_as: set[str] = set()  # the names under which the text has been opened
        self.system = tuple(
            f"{path}{os.sep}"
            for path in (*libraries, "/dev", "/proc", "/sys", "/usr/share", "/etc")
        )

    def move_in(self) -> None:
        end_with_grader(self.folder.root.parent)
        home = self.folder.home
        programs, temporary = home / "bin", home / "tmp"
        programs.mkdir()
        temporary.mkdir()
        if os.name == "posix":
            (programs / "shim").touch(0o755)
            (programs / "shim").write_bytes(SHIM)
            for command in SHIMMED_COMMANDS:
                (programs / command).symlink_to("shim")
        path = os.pathsep.join(
            [str(programs), str(Path(sys.executable).parent), os.environ["PATH"]]
        )
        os.environ.update(
            HOME=str(home), TMPDIR=str(temporary), PATH=path, COURSE_TEXT=str(self.folder.text)
        )
        # Without these, `python -m pip` retries for a long time, and getpass finds no such user.
        os.environ.update(PIP_NO_INDEX="1", PIP_CONFIG_FILE=os.devnull, USER="student")
        os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # scikit-learn's workers need /dev/shm
        if self.spec.isolation != "none":
            os.kill = self._kill
            os.environ["MPLCONFIGDIR"] = str(temporary)
        tempfile.tempdir = str(temporary)
        os.chdir(self.folder.work)

    def activate(self) -> None:
        PathEmulation.active = self

    def _kill(self, pid: int, number: int, /, kill: Callable[[int, int], None] = os.kill) -> None:
        """Before Linux 6.12 the sandbox refuses all signals, yet a Pool must end its workers."""
        try:
            kill(pid, number)
        except PermissionError:
            if number not in (signal.SIGTERM, signal.SIGKILL) or os.getpgid(pid) != os.getpgrp():
                raise
            end_request(self.folder.home, pid).touch()

    def download(self, url: str) -> bytes:
        path = urlsplit(url).path
        aliased = any(alias.lower() in url.lower() for alias in self.spec.text_aliases)
        if not (aliased or path.lower().endswith(".txt") or self._is_own_name(path)):
            raise OSError(f"there is no network while grading, so {url} cannot be fetched")
        return self.folder.text.read_bytes()

    def locate(self, path: Any, use: Use) -> Any:
        """The place here that stands for a path on the student's machine."""
        if not isinstance(path, str | os.PathLike) or isinstance(name := os.fspath(path), bytes):
            return path
        full = os.path.abspath(name)
        if (full + os.sep).startswith(self.system):
            return path
        at_home = (full + os.sep).startswith(f"{self.folder.home}{os.sep}")
        outside = os.path.splitdrive(full)[1].lstrip(os.sep)
        local = full if at_home else os.path.join(self.folder.home, "elsewhere", outside)
        if use == "create":
            if not os.access(parent := os.path.dirname(local), os.F_OK):
                os.makedirs(parent)
            return local
        if not os.access(local, os.F_OK):
            self._furnish_hosted(name, local, use)
        if os.access(local, os.F_OK):
            found = path if at_home else local
        elif not self._stands_for_text(name, use):
            return path
        elif use == "update":
            found = self._copy_text(local)
        else:
            found = self.folder.text
        if use in ("read", "update") and STAT(found).st_size == STAT(self.folder.text).st_size:
            self._read_as.add(os.path.basename(name))
        return found

    def _is_own_name(self, path: str) -> bool:
        return is_own_name(path, self.spec.text_name, self.spec.text_aliases)

    def _stands_for_text(self, path: str, use: Use) -> bool:
        """Until the text has been read, a missing `.txt` may be the text under another name."""
        if self._is_own_name(path) or os.path.basename(path) in self._read_as:
            return True
        if self._read_as or not path.lower().endswith((".txt", ".text")):
            return False
        return use != "look" or not self.spec.text_is_named

    def _furnish_hosted(self, path: str, local: str, use: Use) -> None:
        """A host's folder holds the text, for notebooks that list one to find it."""
        folder = Path(path).as_posix() + "/"
        if folder in KAGGLE_INPUTS:
            self._copy_text(os.path.join(local, Path(KAGGLE_DATASET).name, self.spec.text_name))
        elif not Path(path).suffix and folder.startswith(
            (*KAGGLE_INPUTS, "/content/", "/kaggle/") if use == "list" else KAGGLE_INPUTS
        ):
            self._copy_text(os.path.join(local, self.spec.text_name))

    def _copy_text(self, local: str) -> str:
        Path(local).write_bytes(self.folder.text.read_bytes())
        return local
