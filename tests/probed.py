"""Runs source in this process, with the probe or without it."""

import ast
import builtins
import os
from dataclasses import fields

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
            exec(compile(tree, "cell", "exec"), names)
        except Exception as raised:
            error = type(raised), str(raised)
    return {name: value for name, value in names.items() if not name.startswith("__")}, error
