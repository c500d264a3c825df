"""Makes the run's folder look like wherever the notebook was written.

This is a convenience for honest notebooks, not a defence: the sandbox does not rely on it.
"""

import builtins
import io
import os
import sys
import tempfile
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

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
NEVER_THE_TEXT = (".py", ".ipynb", ".png", ".pdf", ".svg", ".pt", ".npy", ".pkl", ".json", ".zip")


class Surroundings:
    active: ClassVar["Surroundings | None"] = None

    def __init__(self, spec: RunSpec, folder: RunFolder, libraries: list[Path]) -> None:
        self.spec = spec
        self.folder = folder
        self.system = tuple(
            f"{path}{os.sep}"
            for path in (*libraries, "/dev", "/proc", "/sys", "/usr/share", "/etc")
        )

    def move_in(self) -> None:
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
        if self.spec.isolation != "none":
            os.environ["MPLCONFIGDIR"] = str(temporary)
        tempfile.tempdir = str(temporary)
        os.chdir(self.folder.work)

    def activate(self) -> None:
        Surroundings.active = self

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
        if full.startswith(self.system):
            return path
        at_home = (full + os.sep).startswith(f"{self.folder.root}{os.sep}")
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
            if args and Surroundings.active:
                path = Surroundings.active.locate(args[0], creates(*args[1:], **kwargs))
                if "dir_fd" not in kwargs:
                    args = (path, *args[1:])
            return function(*args, **kwargs)

        return call

    def writes(mode: str = "r", *_: Any, **__: Any) -> bool:
        return "r" not in mode

    def change_folder(path: Any, change: Callable[[Any], None] = os.chdir) -> None:
        if Surroundings.active and not isinstance(path, int):
            path = Surroundings.active.locate(path, creating=True)
            os.makedirs(path, exist_ok=True)
        change(path)

    builtins.open = io.open = located(io.open, writes)
    os.stat = located(os.stat, lambda *_, **__: False)
    os.listdir = located(os.listdir, lambda *_, **__: False)
    os.mkdir = located(os.mkdir, lambda *_, **kwargs: "dir_fd" not in kwargs)
    os.chdir = change_folder
