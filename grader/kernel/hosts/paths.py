"""Makes the run's folder look like wherever the notebook was written.

This is a convenience for honest notebooks, not a defence: the sandbox does not rely on it.
"""

import builtins
import io
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from wrapt import register_post_import_hook

from grader.kernel.process.cleanup import end_with_grader
from grader.kernel.spec import RunFolder, RunSpec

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
SHIM = Path(__file__).with_name("shim.sh").read_bytes()
HOSTED_FOLDERS = ("/content", "/kaggle")  # notebooks list these just to look around
NEVER_THE_TEXT = (".py", ".ipynb", ".png", ".pdf", ".svg", ".pt", ".npy", ".pkl", ".json", ".zip")


def end_request(home: Path, pid: int) -> Path:
    """The file by which a notebook asks the watchdog to end one of its processes."""
    return home / f".end-{pid}"


class PathEmulation:
    active: ClassVar["PathEmulation | None"] = None

    def __init__(self, spec: RunSpec, folder: RunFolder, libraries: list[Path]) -> None:
        self.spec = spec
        self.folder = folder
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

    def names_the_text(self, name: str) -> bool:
        base = name.replace("\\", "/").rpartition("/")[2].lower()
        if base.endswith(NEVER_THE_TEXT):
            return False
        return (
            base.endswith(".txt")
            or base == self.spec.text_name.lower()
            or ("." in base and any(alias in base for alias in self.spec.text_aliases))
        )

    def download(self, url: str) -> bytes:
        if not (
            self.names_the_text(urlsplit(url).path)
            or any(alias in url.lower() for alias in self.spec.text_aliases)
        ):
            raise OSError(f"there is no network while grading, so {url} cannot be fetched")
        return self.folder.text.read_bytes()

    def locate(self, path: Any, creating: bool) -> Any:
        """The place here that stands for a path on the student's machine."""
        if not isinstance(path, str | os.PathLike) or isinstance(name := os.fspath(path), bytes):
            return path
        full = os.path.abspath(name)
        if (full + os.sep).startswith(self.system):
            return path
        at_home = (full + os.sep).startswith(f"{self.folder.home}{os.sep}")
        local = (
            full
            if at_home
            else os.path.join(
                self.folder.home, "elsewhere", os.path.splitdrive(full)[1].lstrip(os.sep)
            )
        )
        if creating:
            if not os.access(parent := os.path.dirname(local), os.F_OK):
                os.makedirs(parent)
            return local
        if os.access(local, os.F_OK):
            return path if at_home else local
        return self.folder.text if self.names_the_text(name) else path


def intercept_files() -> None:
    """Must precede the libraries' imports, since some keep their own reference to `open`."""

    def located(function: Callable[..., Any], creates: Callable[..., bool]) -> Any:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if not args and "file" in kwargs:
                args = (kwargs.pop("file"),)
            if args and PathEmulation.active and kwargs.get("dir_fd") is None:
                path = PathEmulation.active.locate(args[0], creates(*args[1:], **kwargs))
                args = (path, *args[1:])
            return function(*args, **kwargs)

        return call

    def writes(mode: str = "r", *_: Any, **__: Any) -> bool:
        return "r" not in mode

    def never(*_: Any, **__: Any) -> bool:
        return False

    def always(*_: Any, **__: Any) -> bool:
        return True

    def remove(path: Any, unlink: Callable[..., None] = os.unlink, **options: Any) -> None:
        # A name that only stands for the text seems to exist, so removing it must succeed.
        if not (PathEmulation.active and path == PathEmulation.active.folder.text):
            unlink(path, **options)

    def moving(move: Callable[..., None]) -> Any:
        def call(src: Any, dst: Any, **options: Any) -> None:
            if (here := PathEmulation.active) and not options:
                src, dst = here.locate(src, creating=False), here.locate(dst, creating=True)
                if src == here.folder.text:
                    Path(dst).write_bytes(src.read_bytes())
                    return
            move(src, dst, **options)

        return call

    def list_folder(path: Any = ".", list_: Callable[[Any], Any] = os.listdir) -> Any:
        if PathEmulation.active and str(path).startswith(HOSTED_FOLDERS):
            os.makedirs(path, exist_ok=True)
        return located(list_, never)(path)

    def touch(path: Path, mode: int = 0o666, exist_ok: bool = True) -> None:
        # pathlib's own tries utime first, which in the sandbox succeeds without a file.
        where = PathEmulation.active.locate(path, creating=True) if PathEmulation.active else path
        os.close(os.open(where, os.O_CREAT | os.O_WRONLY | os.O_EXCL * (not exist_ok), mode))

    def patch_torch(serialization: Any) -> None:
        # torch.save opens its file in C++.
        if opener := getattr(serialization, "_open_zipfile_writer", None):
            serialization._open_zipfile_writer = located(opener, always)

    def change_folder(path: Any, change: Callable[[Any], None] = os.chdir) -> None:
        if PathEmulation.active and not isinstance(path, int):
            path = PathEmulation.active.locate(path, creating=True)
            os.makedirs(path, exist_ok=True)
            if (full := os.path.abspath(path)) not in sys.path:  # Jupyter imports from there
                sys.path.append(full)
        change(path)

    builtins.open = io.open = located(io.open, writes)
    for name in ("stat", "lstat", "scandir", "chmod", "utime", "rmdir"):
        setattr(os, name, located(getattr(os, name), never))
    os.mkdir = located(os.mkdir, always)
    os.remove = os.unlink = located(remove, never)
    os.rename, os.replace = moving(os.rename), moving(os.replace)
    os.listdir, os.chdir = list_folder, change_folder
    Path.touch = touch  # type: ignore[method-assign, assignment]
    shutil.rmtree = located(shutil.rmtree, never)
    register_post_import_hook(patch_torch, "torch.serialization")
