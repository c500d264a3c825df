"""The probe never changes what a notebook computes, and its fast paths are exact."""

import ast
import builtins
import json
import os
from dataclasses import fields

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.kernel import fastpath
from grader.kernel.probe import Probe
from grader.kernel.rewrite import PROBE
from grader.kernel.spec import RunSpec

SPEC = {
    **dict.fromkeys(field.name for field in fields(RunSpec)),
    "cells": [1],
    "stop_before": {},
    "text_kind": "course",
    "min_side": 3,
    "max_side": 9,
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


PROGRAMS = [
    "out = []\nfor i in range(n):\n    if i == k: break\n    out.append(i)\nelse:\n    out.append('else')",
    "out = 0\ni = 0\nwhile i < n:\n    i += 1\n    if i % 3: continue\n    if i > k: break\n    out += i",
    "out = []\nwhile len(out) < n:\n    out.append(k)\nelse:\n    out.append('else')",
    "a = iter(range(200))\nfor _ in zip(a, range(n)): pass\nout = next(a)",
    "out = []\nfor i in range(n):\n    for j in range(k):\n        if j > i: break\n    else:\n        out.append(i)",
    "def f(x):\n    'doc'\n    global out\n    out += x\n    return out\nout = 0\nfor i in range(n): f(i)\nout = out, f.__doc__",
    "def f():\n    t = 0\n    def g():\n        nonlocal t\n        t += k\n    for _ in range(n): g()\n    return t\nout = f()",
    "def g():\n    for i in range(n):\n        got = yield i\n    return k\nout = list(g()) + list(g())",
    "class A:\n    def f(self): return k\nclass B(A):\n    __x = 1\n    def f(self): return super().f() + self.__x\nout = [B().f() for _ in range(n)]",
    "out = []\nfor i in range(n):\n    try:\n        out.append(1 // (i - k))\n    except ZeroDivisionError:\n        continue\n    finally:\n        out.append(i)",
    "out = [[0] * 4 for _ in range(4)]\nfor i in range(n):\n    out[i % 4][i // 20] += 1",
    "from collections import Counter\nout = Counter()\nfor i in range(n):\n    out[i % 2, k] += 1",
    "it = (i for i in range(n))\nout = f'{(w := n + k):>{k}}', sum(it), w, *range(2)",
    "def fib(m): return m if m < 2 else fib(m - 1) + fib(m - 2)\nout = fib(n % 12)",
]


@pytest.mark.parametrize("source", PROGRAMS)
@settings(max_examples=15)
@given(n=st.sampled_from([0, 1, 23, 24, 25, 33, 90]), k=st.sampled_from([0, 5, 23, 24, 25, 60]))
def test_instrumented_code_computes_the_same(source, n, k):
    (plain, error), (probed, probed_error) = (
        execute(source, {"n": n, "k": k}, each) for each in (False, True)
    )
    assert (probed.get("out"), probed.keys(), probed_error) == (
        plain.get("out"),
        plain.keys(),
        error,
    )


def test_a_long_loop_leaves_little_evidence_and_no_counter(tmp_path):
    execute(
        "total = 0\nfor i in range(100_000):\n    total += 1\n    half = i / 2",
        {},
        True,
        tmp_path / "e",
    )
    records = [json.loads(line) for line in (tmp_path / "e").read_text().splitlines()]
    numbers = {record["number"] for record in records if "number" in record}
    assert len(records) < 100
    assert 100_000 in numbers
    assert not numbers & {187, 2822}


DTYPES = [
    torch.int64,
    torch.int32,
    torch.int16,
    torch.int8,
    torch.uint8,
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bool,
]
VIEWS = {
    "itself": lambda base: base,
    "transposed": lambda base: base.T,
    "rows": lambda base: base[1:],
    "columns": lambda base: base[:, 1:],
    "expanded": lambda base: base[:1].expand(4, 4),
    "cube": lambda base: base.view(4, 2, 2),
    "leaf": lambda base: base.requires_grad_(base.is_floating_point()),
    "in a graph": lambda base: base.requires_grad_(base.is_floating_point()) * 1,
}
INDEX_KINDS = [
    int,
    int,
    np.int64,
    np.int32,
    torch.tensor,
    bool,
    float,
    lambda at: torch.tensor([at]),
    lambda at: torch.tensor(at > 0),
    lambda at: None,
]
indices = st.builds(lambda kind, at: kind(at), st.sampled_from(INDEX_KINDS), st.integers(-5, 4))
UPDATES = ["table[a, b] += {}", "table[a][b] += {}", "table[a][same(b)] += {}"]
MEDDLING = [
    "pass",
    "pass",
    "alias.t_()",
    "alias.requires_grad_()",
    "alias.mul_(2)",
    "alias.resize_(6, 6).fill_(1)",
    "replace_data(alias)",
]


def near_the_top(dtype, gap):
    if dtype.is_floating_point:
        return 2 / torch.finfo(dtype).eps - gap  # where adding 1 starts to round
    return 1 if dtype is torch.bool else torch.iinfo(dtype).max - gap


def replace_data(tensor):
    tensor.data = tensor.data.clone()


@settings(max_examples=400)
@given(
    dtype=st.sampled_from(DTYPES),
    view=st.sampled_from(list(VIEWS)),
    gap=st.sampled_from([None, 0, 35]),
    update=st.sampled_from(UPDATES),
    step=st.sampled_from([1, 1.0, 3]),
    pairs=st.lists(st.tuples(indices, indices), max_size=6),
    meddling=st.sampled_from(MEDDLING),
)
def test_the_fast_update_is_torchs_own(dtype, view, gap, update, step, pairs, meddling):
    source = f"for turn, (a, b) in enumerate(pairs):\n    {update.format(step)}\n    if turn == 28: {meddling}"
    outcomes = []
    for probed in (False, True):
        base = torch.full((4, 4), 0 if gap is None else near_the_top(dtype, gap), dtype=dtype)
        table = VIEWS[view](base)
        names = {
            "table": table,
            "alias": table,
            "same": lambda x: x,
            "replace_data": replace_data,
            "pairs": [(0, 1)] * 40 + pairs * 2,
        }
        after, error = execute(source, names, probed)
        outcomes.append((table.tolist(), base.tolist(), table.requires_grad, after["turn"], error))
    assert outcomes[0] == outcomes[1]


def test_the_fast_update_is_taken_and_leaves_the_tensor_ordinary():
    table = torch.zeros(4, 4)
    execute("for i in range(1000):\n    table[i % 4, -1] += 1", {"table": table}, True)
    assert table[:, -1].tolist() == [250] * 4
    assert table._version < 100
    assert table.resize_(8, 8).shape == (8, 8)


@given(
    odd=st.sampled_from([0, -1, True, 0.5, 2**63, None, np.int32(1), [1]]),
    make=st.sampled_from([torch.tensor, torch.as_tensor, torch.LongTensor]),
    options=st.sampled_from(
        [{}, {"dtype": torch.int64}, {"dtype": torch.uint8}, {"device": "cpu"}]
    ),
)
def test_the_fast_tensor_from_a_list_is_torchs_own(odd, make, options):
    outcomes = []
    for function in (make, fastpath.from_list(make)):
        try:
            made = function([*range(100)] * 101 + [odd], **options)
            outcomes.append((made.dtype, made.tolist(), made.resize_(20_000).shape))
        except Exception as error:
            outcomes.append((type(error), str(error)))
    assert outcomes[0] == outcomes[1]
