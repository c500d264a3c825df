"""Runs source in this process, with the probe or without it."""

import ast
import builtins
import inspect
import os
from contextlib import suppress
from dataclasses import fields
from functools import partial

from grader.kernel.probe.recorder import Probe
from grader.kernel.probe.rewrite import PROBE
from grader.kernel.spec import RunSpec

SPEC = {
    **dict.fromkeys(field.name for field in fields(RunSpec)),
    "cells": [1],
    "text_kind": "course",
    "probe": {"sides": [3, 10]},
    "output": 10_000,
}


def execute(source, names, probed, evidence=os.devnull):
    """The names after running the source, and what it raised."""
    tree, error = ast.parse(source), None
    with open(evidence, "wb") as file:
        if probed:
            probe = Probe(RunSpec(**SPEC), file.fileno(), "the text")
            setattr(builtins, PROBE, probe)
            probe.begin_cell()
            tree = probe.instrument(tree)
            assert PROBE in ast.unparse(tree)
        try:
            compiler = partial(compile, filename="cell", mode="exec")
            exec(probe.compiled(tree, compiler) if probed else compiler(tree), names)
        except Exception as raised:
            error = type(raised), str(raised)
        # Left alone, they would end under another test's probe.
        for generator in filter(inspect.isgenerator, list(names.values())):
            with suppress(Exception):
                generator.close()
    return {name: value for name, value in names.items() if not name.startswith("__")}, error
