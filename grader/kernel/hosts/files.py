"""Sends the paths that Python's file functions are given through the path emulation."""

import builtins
import io
import os
import shutil
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from wrapt import register_post_import_hook

from grader.kernel.hosts.paths import PathEmulation, Use


def intercept_files() -> None:
    """Must precede the libraries' imports, since some keep their own reference to `open`."""

    def located(function: Callable[..., Any], use: Use | None) -> Any:
        """Without a use, the function is `open`, whose mode tells it."""

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if not args and (key := next((k for k in ("file", "path") if k in kwargs), None)):
                args = (kwargs.pop(key),)
            if args and PathEmulation.active and kwargs.get("dir_fd") is None:
                path = PathEmulation.active.locate(args[0], use or _use(*args[1:], **kwargs))
                args = (path, *args[1:])
            return function(*args, **kwargs)

        return call

    def remove(path: Any, unlink: Callable[..., None] = os.unlink, **options: Any) -> None:
        # A name that only stands for the text seems to exist, so removing it must succeed.
        if not (PathEmulation.active and path == PathEmulation.active.folder.text):
            unlink(path, **options)

    def moving(move: Callable[..., None]) -> Any:
        def call(src: Any, dst: Any, **options: Any) -> None:
            if (here := PathEmulation.active) and not options:
                src, dst = here.locate(src, "look"), here.locate(dst, "create")
                if src == here.folder.text:
                    Path(dst).write_bytes(src.read_bytes())
                    return
            move(src, dst, **options)

        return call

    def touch(path: Path, mode: int = 0o666, exist_ok: bool = True) -> None:
        # pathlib's own tries utime first, which in the sandbox succeeds without a file.
        where = PathEmulation.active.locate(path, "create") if PathEmulation.active else path
        os.close(os.open(where, os.O_CREAT | os.O_WRONLY | os.O_EXCL * (not exist_ok), mode))

    def patch_torch(serialization: Any) -> None:
        # torch.save opens its file in C++.
        if opener := getattr(serialization, "_open_zipfile_writer", None):
            serialization._open_zipfile_writer = located(opener, "create")

    def change_folder(path: Any, change: Callable[[Any], None] = os.chdir) -> None:
        if PathEmulation.active and not isinstance(path, int):
            path = PathEmulation.active.locate(path, "create")
            os.makedirs(path, exist_ok=True)
            if (full := os.path.abspath(path)) not in sys.path:  # Jupyter imports from there
                sys.path.append(full)
        change(path)

    def patch_pandas(common: Any) -> None:
        common.check_parent_directory = lambda path: None  # it is made on demand

    builtins.open = io.open = located(io.open, None)
    for name in ("stat", "lstat", "chmod", "utime", "rmdir"):
        setattr(os, name, located(getattr(os, name), "look"))
    os.listdir, os.scandir = located(os.listdir, "list"), located(os.scandir, "list")
    os.mkdir = located(os.mkdir, "create")
    os.remove = os.unlink = located(remove, "look")
    os.rename, os.replace = moving(os.rename), moving(os.replace)
    os.chdir = change_folder
    Path.touch = touch  # type: ignore[method-assign, assignment]
    shutil.rmtree = located(shutil.rmtree, "look")
    register_post_import_hook(patch_torch, "torch.serialization")
    register_post_import_hook(patch_pandas, "pandas.io.common")


def _use(mode: str = "r", *_: Any, **__: Any) -> Use:
    if "r" not in mode:
        return "create"
    return "update" if "+" in mode else "read"
