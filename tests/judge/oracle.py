"""Tells by plain execution which stage of a notebook changed. It uses nothing of the grader.

A style in styles/ is a right notebook. A blank line ends a cell. `#: STAGE` says which stage the
next lines belong to, and `#: STAGE = EXPRESSION` also how to read its value once they have run.
There, `shown` is what those lines printed. The marks are no part of the notebook.
"""

import ast
import math
import signal
import warnings
from collections import Counter
from contextlib import chdir, suppress
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

CHECKS = """text vocabulary codec counts zero_cells heatmap probabilities sample loss loss_units
uniform_loss loop_check backwards_loss mle_loss train_loss val_loss unseen mle_val_loss trigram_loss
trigram_val_loss""".split()  # noqa: SIM905
CHARGED_TO = {"split": "val_loss", "train_counts": "val_loss"}
SAME, CHANGED, DEBATABLE = "same", "changed", "debatable"
CPU_SECONDS = 3


@dataclass(frozen=True)
class Block:
    stage: str | None
    value: str | None


@dataclass(frozen=True)
class Line:
    code: str
    cell: int
    block: int


@dataclass(frozen=True)
class Style:
    name: str
    blocks: tuple[Block, ...]
    lines: tuple[Line, ...]

    @property
    def source(self):
        return "\n".join(line.code for line in self.lines)

    @property
    def cells(self):
        cells = groupby(self.lines, lambda line: line.cell)
        return ["\n".join(line.code for line in lines) for _, lines in cells]

    @property
    def not_attempted(self):
        return [id_ for id_ in CHECKS if id_ not in {block.stage for block in self.blocks}]

    def place(self, index):
        """The cell and line, from 1, of `lines[index]`."""
        cells = [line.cell for line in self.lines[: index + 1]]
        return len(set(cells)), cells.count(cells[-1])


def read_style(path):
    blocks, lines, cell = [Block(None, None)], [], 0
    for code in path.read_text().splitlines():
        if code.startswith("#: "):
            stage, _, value = code[3:].partition(" = ")
            blocks.append(Block(stage, value or None))
        elif code:
            lines.append(Line(code, cell, len(blocks) - 1))
        else:
            cell += 1
    return Style(path.stem, tuple(blocks), tuple(lines))


STYLES = {path.stem: read_style(path) for path in sorted(Path(__file__).parent.glob("styles/*"))}


class Endless(BaseException):
    """Not an Exception, so that it ends the whole run."""


def plain(value):
    """A copy made of lists, dicts and numbers, which later statements cannot change."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    return value.tolist() if hasattr(value, "tolist") else value


def numbers(value):
    """The skeleton of a value, and the numbers in it."""
    if isinstance(value, dict):
        keys = sorted(value, key=repr)
        skeleton, found = numbers([value[key] for key in keys])
        return (keys, skeleton), found
    if isinstance(value, list):
        parts = [numbers(each) for each in value]
        return [part[0] for part in parts], [number for part in parts for number in part[1]]
    return (float, [value]) if isinstance(value, int | float) else (repr(value), [])


def close(one, other, tolerance):
    (skeleton, ours), (other_skeleton, theirs) = numbers(one), numbers(other)
    return skeleton == other_skeleton and all(
        math.isclose(a, b, rel_tol=tolerance) for a, b in zip(ours, theirs, strict=True)
    )


class Oracle:
    def __init__(self, text, folder):
        self.text, self.folder, self.right = text, folder, {}
        (folder / "input.txt").write_text(text)
        self.pairs, self.starts = Counter(pairwise(text)), Counter(text[:-1])

    def values(self, style, renamed=None):
        """Each stage's value, in the order of running. A failed statement costs only itself."""

        def stop(*_):
            raise Endless

        plt.switch_backend("agg")
        before = signal.signal(signal.SIGVTALRM, stop)
        try:
            with chdir(self.folder), warnings.catch_warnings(action="ignore"):
                return self._run(style, renamed)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, before)
            plt.close("all")

    def _run(self, style, renamed):
        shown, values = [], {}
        names = {"print": lambda *parts, **_: shown.extend(parts)}
        statements = ast.parse(style.source).body
        for number, block in enumerate(style.blocks):
            for statement in statements:
                if style.lines[statement.lineno - 1].block == number:
                    # Imports are slow, but they end.
                    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS * bool(number))
                    with suppress(Exception):
                        exec(compile(ast.Module([statement], []), "<cell>", "exec"), names)
            if block.value:
                values[block.stage] = None
                with suppress(Exception):
                    moved = {old: names[new] for old, new in renamed or () if new in names}
                    value = eval(block.value, names | moved | {"shown": shown})
                    values[block.stage] = self._read(block.stage, value)
            if block.stage == "codec" and renamed is not None:
                with suppress(Exception):
                    encode = eval(f"({block.value.split(', ')[0]})", names | moved)
                    values["codec"] = self._read(
                        "codec", (encode, values["vocabulary"].__getitem__)
                    )
            shown.clear()
        return values

    def _read(self, stage, value):
        if stage == "codec":
            encode, decode = value
            return [[plain(encode(c)), decode(encode(c)) == c] for c in sorted(set(self.text))]
        return "".join(map(str, value)) if stage == "sample" else plain(value)

    def first_change(self, mutant, renamed=None):
        """The first stage whose value differs from the style's own, and how surely it is wrong.

        With `renamed`, a list of (old, new), it reads as generously as rule 2 allows: a value from
        the variable that it was put in by mistake, and the vocabulary as the map back from ids.
        """
        if mutant.name not in self.right:
            self.right[mutant.name] = self.values(STYLES[mutant.name])
        try:
            values = self.values(mutant, renamed)
        except Endless:
            return None, DEBATABLE
        for stage, value in values.items():
            if (verdict := self._compare(stage, value, self.right[mutant.name][stage])) != SAME:
                return stage, verdict
        return None, SAME

    def changes(self, mutant, stage):
        return not close(self.values(mutant)[stage], self.right[mutant.name][stage], 1e-3)

    def _compare(self, stage, value, right):
        """Debatable is what rule 2 may accept: other ids, another scale, a pair more or less."""
        if value is None:
            return CHANGED
        if close(value, right, 1e-6):
            return SAME
        if stage == "sample":
            return self._sample(value, right)
        if stage == "codec":
            debatable = all(inverts for _, inverts in value)
        elif stage == "vocabulary":
            debatable = isinstance(value, list) and len(value) == len(right)
        elif stage == "heatmap":
            debatable = np.shape(value) == np.shape(right) and len(set(numbers(value)[1])) > 1
        elif stage == "split":
            debatable = all(map(nearly_the_same_part, value, right))
        elif stage == "train_counts":
            ours, theirs = numbers(value)[1], numbers(right)[1]
            same_size = len(ours) == len(theirs)
            debatable = same_size and np.abs(np.subtract(ours, theirs)).sum() <= 2
        else:
            debatable = "loss" in stage or stage == "loop_check"
            debatable = debatable and close(value, right, 1e-3)
        return DEBATABLE if debatable else CHANGED

    def _sample(self, sample, right):
        if len(sample) < 100 or len(set(sample)) < 10 or not set(sample) <= set(self.text):
            return CHANGED
        gap = abs(self.loss_of(sample) - self.loss_of(right))
        return CHANGED if gap > 1 else SAME if gap < 0.4 else DEBATABLE

    def loss_of(self, text):
        size = len(set(self.text))
        chances = [(self.pairs[a, b] + 1) / (self.starts[a] + size) for a, b in pairwise(text)]
        return -float(np.mean(np.log(chances)))


def nearly_the_same_part(part, right):
    if not isinstance(part, str | list) or abs(len(part) - len(right)) > 2:
        return False
    return any(part[start : start + 50] == right[2:52] for start in range(5))
