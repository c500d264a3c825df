"""Adapts each library as a notebook imports it."""

import importlib
from contextlib import suppress

from wrapt import register_post_import_hook

from grader.kernel.hosts import network, pictures, pools, tensors


def preload(modules: list[str]) -> None:
    for name in modules:
        with suppress(Exception):  # whoever needs it will report it
            module = importlib.import_module(name)
            if name == "matplotlib.pyplot":
                module.switch_backend("agg")  # which loads it


def patch_on_import() -> None:
    for kind in (network, pictures, pools, tensors):
        for name, patch in kind.PATCHES.items():
            register_post_import_hook(patch, name)
