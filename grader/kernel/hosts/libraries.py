"""Adapts each library as a notebook imports it."""

import importlib
import inspect
import sys
from contextlib import suppress
from types import FrameType
from typing import Any
from unittest.mock import patch

from wrapt import register_post_import_hook

from grader.kernel.hosts import network, pictures, pools, tensors


def preload(modules: list[str]) -> None:
    for name in modules:
        # Whoever needs a module that fails will report it.
        with (
            suppress(Exception),
            patch.multiple(inspect, getframeinfo=_place_of, getmodule=_module_of),
        ):
            module = importlib.import_module(name)
            if name == "matplotlib.pyplot":
                module.switch_backend("agg")  # which loads it


def _place_of(frame: FrameType, context: int = 1) -> inspect.Traceback:
    """Torch asks where each of its operators is defined. Python would search every module."""
    code = frame.f_code
    return inspect.Traceback(code.co_filename, frame.f_lineno, code.co_name, None, None)


def _module_of(thing: Any, *args: Any, search: Any = inspect.getmodule) -> Any:
    if isinstance(thing, FrameType):
        return sys.modules.get(thing.f_globals.get("__name__", ""))
    return search(thing, *args)


def patch_once_for_all() -> None:
    """What every kernel inherits from the server. So does the judge, to which it is harmless."""
    _patch_on_import(tensors.PATCHES | pictures.SPARED)


def patch_for_notebook() -> None:
    _patch_on_import(network.PATCHES | pictures.PATCHES | pools.PATCHES)


def _patch_on_import(patches: dict[str, Any]) -> None:
    for name, adapt in patches.items():
        register_post_import_hook(adapt, name)
