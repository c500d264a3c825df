"""The magics of other hosts and of extensions, none of which changes what a notebook computes."""

import os
import re
from functools import wraps
from typing import Any

from IPython.utils.capture import CapturedIO

from grader.kernel.hosts.inert import nothing

IGNORED = "pip conda mamba uv matplotlib autoreload aimport store tensorflow_version fs"
# Blanked, not run, so that the cell's lines keep their numbers. `%python` is Databricks's.
TRANSPARENT = re.compile(r"%%?python3?\s*$|%%time\s*$|%%capture(?: +--\S+)*(?: +(\w+))?\s*$")
REPEATS = re.compile(r"^(\s*-[nr] ?\d+)+")
OTHER_LANGUAGE = re.compile(r"%(md|md-sandbox|sql|scala|r)(\s|$)")


def adapt_magics(shell: Any) -> None:
    run, timeit = shell.find_line_magic("run"), shell.find_line_magic("timeit")
    run_line, run_cell = shell.run_line_magic, shell.run_cell_magic

    def load_extension(_: str) -> None:
        """No extension is here, so from now on a magic that is unknown may be one of its own."""
        shell.run_line_magic, shell.run_cell_magic = any_line_magic, any_cell_magic

    def any_line_magic(name: str, line: str, _stack_depth: int = 1) -> Any:
        return run_line(name, line, _stack_depth + 1) if shell.find_line_magic(name) else None

    def any_cell_magic(name: str, line: str, cell: str) -> Any:
        if shell.find_cell_magic(name):
            return run_cell(name, line, cell)
        shell.run_cell(cell)
        return None

    def run_script_or_notebook(line: str) -> None:
        run(f"{line}.ipynb" if os.path.exists(f"{line}.ipynb") else line)

    @wraps(timeit)
    def time_once(line: str, *cell: str, **options: Any) -> Any:
        line = REPEATS.sub("", line)
        return timeit(line if line.strip()[:1] == "-" else f"-n1 -r1 {line}", *cell, **options)

    def pylab(_: str) -> None:
        shell.ex("import numpy, matplotlib\nfrom matplotlib.pylab import *\nfrom numpy import *")
        shell.ex("import numpy as np, matplotlib.pyplot as plt\nfrom builtins import *")

    shell.magics_manager.magics["line"].update(
        dict.fromkeys(IGNORED.split(), nothing),
        load_ext=load_extension,
        reload_ext=load_extension,
        run=run_script_or_notebook,
        pylab=pylab,
        timeit=time_once,
    )
    shell.magics_manager.magics["cell"]["timeit"] = time_once
    shell.input_transformers_cleanup[0] = _keep_line_numbers  # in place of dropping blank lines
    shell.nothing_captured = CapturedIO(None, None)


def _keep_line_numbers(lines: list[str]) -> list[str]:
    first = next((at for at, line in enumerate(lines) if line.strip() and line[0] != "#"), None)
    if first is None:
        return lines
    if magic := TRANSPARENT.match(lines[first]):
        binding = f"{magic[1]} = get_ipython().nothing_captured" if magic[1] else ""
        return [*lines[:first], f"{binding}\n", *lines[first + 1 :]]
    if OTHER_LANGUAGE.match(lines[first]):
        return ["\n"]
    if lines[first].strip() == "%sh":
        return ["%%sh\n", *lines[first + 1 :]]
    return lines[first:] if lines[first].startswith(("%%", " ", "\t")) else lines
