"""Opens a hand-in: chooses its notebook, and gathers the files that the notebook may use."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from grader.files import sha256
from grader.intake.entries import (
    LONGEST_NAME,
    MAX_NESTING,
    NOTEBOOK_SUFFIX,
    OTHER_WORK,
    Entry,
    Unreadable,
    megabytes,
    zip_entries,
)
from grader.intake.hand_in import HandIn
from grader.intake.neighbours import used_by, used_names
from grader.intake.notebook import Notebook, read_notebook
from grader.intake.scripts import is_export
from grader.kernel.spec import is_own_name
from grader.rubric.schema import Limits, TextSource

DRAFT_WORDS = "draft|old|copy|untitled|scratch|template|backup|starter|tmp|temp|wip"
MAX_FILES = 5000
MAX_CANDIDATES = 30
TEXT_SUFFIXES = (".txt", ".text", "")
SMALLEST_COPY = 10_000  # a text file of this size may be a copy of the course text
# An instructor's reference may lie beside the notebook, and must not pass for a helper module.
REFERENCE = re.compile(rb"^[ \t]*(from|import) +grader\b.*\b(checks|reference)\b", re.M)
BLANK_CELL: Any = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
# In order of weight, what speaks for one notebook over another. Each is a message of the rubric.
REASONS = (
    "chosen_readable",
    "chosen_notebook",
    "chosen_reads_text",
    "chosen_final",
    "chosen_not_draft",
    "chosen_longest",
)


@dataclass(frozen=True)
class Choice:
    reason: str
    others: tuple[str, ...]


@dataclass(frozen=True)
class Submission:
    file: str
    notebook: Notebook
    files: dict[tuple[str, ...], bytes | None]  # None stands for the course text
    choice: Choice | None = None

    @property
    def source(self) -> str:
        code = list(self.notebook.cells)
        for path, content in self.files.items():
            if content and path[-1].endswith(".py"):
                code.append(content.decode(errors="replace"))
            elif content and path[-1].endswith(".ipynb"):
                code += read_notebook(path[-1], content).cells
        return "\n".join(code)

    @cached_property
    def sha256(self) -> str:
        """Of all that a run depends on. Saved outputs and markdown are not in it."""
        return sha256(ascii((self.notebook.cells, sorted(self.files.items()))))


def open_submission(hand_in: HandIn, text: TextSource, limits: Limits) -> Submission:
    entries = [entry for entry in _unpacked(hand_in, limits) if not entry.is_output]
    notebooks = [entry for entry in entries if entry.is_notebook(limits.upload)]
    scripts = [entry for entry in entries if entry.suffix == ".py"]
    if hand_in.named_alone and not hand_in.entries[0].is_zip:
        candidates = [hand_in.entries[0]]  # the rest are its neighbours
    else:
        exports = [entry for entry in scripts if is_export(entry.peek(limits.upload))]
        other_work = [entry for entry in entries if entry.suffix in OTHER_WORK][:1]
        only_file = entries if len(entries) == 1 and entries[0] is hand_in.entries[0] else []
        candidates = [*notebooks, *exports] or scripts or other_work or only_file
    if not candidates:
        raise Unreadable("no_notebook", file=Path(hand_in.label).name)
    chosen, notebook, choice = _choose(candidates[:MAX_CANDIDATES], text, limits)
    rest = [
        each for each in entries if each is not chosen and not NOTEBOOK_SUFFIX.search(each.name)
    ]
    if len(notebooks) > 1 or (notebooks and chosen not in notebooks):
        used = used_by(chosen, [*notebooks, *scripts], limits.upload)
        rest += _code_only([each for each in used if each.suffix == ".ipynb"], limits)
    return Submission(chosen.path, notebook, dict(_own_files(rest, chosen, text, limits)), choice)


def _choose(
    candidates: list[Entry], text: TextSource, limits: Limits
) -> tuple[Entry, Notebook, Choice | None]:
    read = {entry: _try_reading(entry, limits) for entry in candidates}
    helpers = _helpers(read)
    merits = {entry: _merits(entry, read[entry], text) for entry in read if entry not in helpers}
    chosen, *others = sorted(merits, key=merits.__getitem__, reverse=True)
    if isinstance(notebook := read[chosen], Unreadable):
        raise notebook
    if not others:
        return chosen, notebook, None
    compared = zip(REASONS, merits[chosen], merits[others[0]], strict=True)
    reason = next((reason for reason, ours, theirs in compared if ours != theirs), "chosen_first")
    return chosen, notebook, Choice(reason, tuple(each.path for each in others))


def _helpers(read: dict[Entry, Notebook | Unreadable]) -> set[Entry]:
    """Those that a longer notebook runs or imports. They are part of it, and no rival to it."""
    code = {entry: each.code for entry, each in read.items() if isinstance(each, Notebook)}
    uses = {entry: used_names(code[entry]) for entry in code} if len(code) > 1 else {}
    return {
        entry
        for entry in code
        for user, names in uses.items()
        if entry.stem in names and entry.stem != user.stem and len(code[user]) > len(code[entry])
    }


def _code_only(notebooks: list[Entry], limits: Limits) -> Iterator[Entry]:
    """As valid notebooks without outputs, however they were saved."""
    for entry in notebooks:
        if isinstance(notebook := _try_reading(entry, limits), Notebook):
            cells = [{**BLANK_CELL, "source": cell} for cell in notebook.cells]
            content = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
            data = json.dumps(content).encode()
            yield Entry(entry.parts, entry.label, len(data), partial(bytes, data))


def _unpacked(hand_in: HandIn, limits: Limits) -> list[Entry]:
    entries = list(hand_in.entries)
    for _ in range(MAX_NESTING):
        # Beside a notebook, a zip is data or an old copy, and a damaged one costs nothing.
        if any(entry.is_notebook(limits.upload) for entry in entries):
            break
        for archive in [entry for entry in entries if entry.is_zip]:
            entries.remove(archive)
            entries += [
                member.at(*archive.parts[:-1], *member.parts)
                for member in zip_entries(archive, limits.upload)
            ]
            if sum(entry.size for entry in entries) > limits.unpacked or len(entries) > MAX_FILES:
                raise Unreadable(
                    "too_large",
                    file=archive.name,
                    limit=f"{megabytes(limits.unpacked)} or {MAX_FILES:,} files when unpacked",
                )
    return entries


def _try_reading(entry: Entry, limits: Limits) -> Notebook | Unreadable:
    try:
        return read_notebook(entry.name, entry.read(limits.upload))
    except Unreadable as refusal:
        return refusal


def _merits(entry: Entry, notebook: Notebook | Unreadable, text: TextSource) -> tuple[int, ...]:
    code = notebook.code if isinstance(notebook, Notebook) else ""
    path = entry.path.lower()
    return (
        isinstance(notebook, Notebook),
        entry.suffix != ".py",
        any(word.lower() in code.lower() for word in (".txt", text.name, *text.aliases)),
        "final" in path,
        not re.search(rf"(?<![a-z])({DRAFT_WORDS})(?![a-z])", path),
        len(code),
    )


def _own_files(
    entries: list[Entry], notebook: Entry, text: TextSource, limits: Limits
) -> Iterator[tuple[tuple[str, ...], bytes | None]]:
    """The files by their path from the notebook. Those above it are put beside it."""
    room: int = limits.unpacked
    for entry in sorted(entries, key=lambda each: (each.suffix != ".py", each.size))[:MAX_FILES]:
        parts = entry.parts
        for folder in notebook.parts[:-1]:
            if len(parts) == 1 or parts[0] != folder:
                break
            parts = parts[1:]
        if any(len(part.encode(errors="replace")) > LONGEST_NAME for part in parts):
            continue  # no disk would take it
        if _may_be_the_text(entry, text):
            yield parts, None
            continue
        with suppress(Unreadable):
            content = entry.read(room)
            room -= entry.size
            if entry.suffix == ".py" and REFERENCE.search(content):
                continue
            normal = content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
            yield parts, None if sha256(normal) == text.sha256 else content


def _may_be_the_text(entry: Entry, text: TextSource) -> bool:
    if entry.name.lower() == text.name.lower():
        return True
    is_like = entry.suffix in TEXT_SUFFIXES or is_own_name(entry.name, text.name, text.aliases)
    return is_like and entry.size >= SMALLEST_COPY
