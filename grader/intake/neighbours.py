"""The modules and other notebooks that a notebook imports or runs."""

import re
from collections.abc import Iterable
from contextlib import suppress

from grader.intake.entries import Entry, Unreadable
from grader.intake.notebook import read_notebook

IMPORT = re.compile(r"^[ \t]*(?:import +([\w, .]+)|from +([\w.]+) +import\b)", re.M)
RUN = re.compile(
    r"""(?:%run|run_line_magic\(.run.,) +(?:-\w +)*(?:"([^"\n]+)"|'([^'\n]+)'|(\S+))"""
)


def used_names(code: str) -> set[str]:
    """Without folders or a suffix."""
    names = set(re.findall(r"\w+", " ".join(map("".join, IMPORT.findall(code)))))
    for path in map("".join, RUN.findall(code)):
        names.add(re.sub(r"\.(ipynb|py)$", "", re.split(r"[/\\]", path)[-1]))
    return names


def used_by(notebook: Entry, candidates: Iterable[Entry], limit: int) -> list[Entry]:
    """Those of the candidates that it uses, itself or through one another."""
    unused = [each for each in candidates if each.suffix in (".py", ".ipynb") and each != notebook]
    users = [notebook]
    for user in users:
        if not unused:
            break
        with suppress(Unreadable):
            names = used_names(read_notebook(user.name, user.read(limit)).code)
            users += [each for each in unused if each.stem in names]
            unused = [each for each in unused if each.stem not in names]
    return users[1:]
