"""The probe's cost: `python -m benchmarks.probe` runs hot code with and without it."""

import ast
import builtins
import os
import time
from contextlib import redirect_stdout
from dataclasses import fields
from functools import cache
from typing import Any

from grader.kernel.probe.recorder import Probe
from grader.kernel.probe.rewrite import PROBE
from grader.kernel.spec import RunSpec

REPEATS = 9
PROGRAMS = {
    "a million iterations": "t = 0\nfor i in range(10**6):\n    t += i % 7",
    "the same in a function": "def f():\n    t = 0\n    for i in range(10**6):\n        t += i % 7\n    return t\nf()",
    "a million calls": "def f(x):\n    return x + 1\nfor i in range(10**6):\n    f(i)",
    "a million list updates": "t = [[0] * 65 for _ in range(65)]\nfor i in range(10**6):\n    t[i % 65][3] += 1",
    "200,000 prints": "for i in range(200_000):\n    print('line', i)",
    "one print of 20 MB": "print(' '.join(map(str, range(2_700_000))))",
}


def seconds(source: str, probed: bool) -> float:
    settings: dict[str, Any] = dict.fromkeys(field.name for field in fields(RunSpec))
    settings.update(cells=[1], probe={"sides": [21, 139]}, output=2_000_000)
    with open(os.devnull, "wb") as evidence:
        probe = Probe(RunSpec(**settings), evidence.fileno(), "text" * 250_000)
        setattr(builtins, PROBE, probe)
        started = time.process_time()
        tree = probe.instrument(ast.parse(source)) if probed else ast.parse(source)
        with redirect_stdout(probe.stdout if probed else _kernel_output()):
            exec(compile(tree, "cell", "exec"), {})
        return time.process_time() - started


@cache
def _kernel_output() -> Any:
    """The stream that a plain Jupyter kernel prints to, with nobody listening."""
    import zmq
    from ipykernel.iostream import IOPubThread, OutStream
    from jupyter_client.session import Session

    thread = IOPubThread(zmq.Context.instance().socket(zmq.PUB))
    thread.start()
    return OutStream(Session(), thread, "stdout", watchfd=False)


if __name__ == "__main__":
    for name, source in PROGRAMS.items():
        runs = [(seconds(source, False), seconds(source, True)) for _ in range(REPEATS)]
        plain, probed = map(min, zip(*runs, strict=True))
        print(
            f"{name:<24} {plain:.3f} s plain, {probed:.3f} s probed: {probed / plain - 1:+.0%}",
            flush=True,
        )
    os._exit(0)  # ipykernel's thread does not end quietly
