"""The probe never changes what a notebook computes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from probed import execute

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


def test_loops_too_deep_to_instrument_run_unwatched(tmp_path):
    loops = "".join(f"{' ' * depth}for _ in [0]:\n" for depth in range(7))
    source = f"{loops}{' ' * 7}out = 2.5"
    names, error = execute(source, {}, True, tmp_path / "e")
    records = [json.loads(line) for line in (tmp_path / "e").read_text().splitlines()]
    assert (names["out"], error) == (2.5, None)
    assert {"kind": "lost"} in records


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
