"""Breaks one statement of a right notebook, at random, and labels the outcome by the oracle."""

import ast
import random
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

from judge.oracle import CHANGED, CHARGED_TO, STYLES, Style

OPERATORS = {
    ast.Add: ("+", ["-", "*"]), ast.Sub: ("-", ["+"]), ast.Mult: ("*", ["+", "/"]),
    ast.Div: ("/", ["//", "*"]), ast.FloorDiv: ("//", ["/"]), ast.Pow: ("**", ["*"]),
    ast.MatMult: ("@", ["*"]), ast.Eq: ("==", ["!=", ">"]), ast.Gt: (">", ["<", ">="]),
    ast.Lt: ("<", [">"]), ast.NotIn: ("not in", ["in"]),
}  # fmt: skip


@dataclass(frozen=True)
class Edit:
    index: int  # of the line
    code: str | None  # None deletes it
    renamed: tuple[tuple[str, str], ...] = ()  # the misspelt target of an assignment
    misspelt: str = ""


@dataclass(frozen=True)
class Mutant:
    style: Style
    kind: str
    about: str
    checks: tuple[str, ...]  # exactly one of these must be lost
    places: tuple[tuple[int, int], ...]  # any of these is the statement to change

    @property
    def label(self):
        is_certain = len(self.checks) == 1
        placed = self.checks if is_certain and self.places else ()
        return {
            "group": "mistake",
            "kind": self.kind,
            "about": self.about,
            "lost": [*(self.checks if is_certain else ()), *self.style.not_attempted],
            "either": [] if is_certain else self.checks,
            "cells": dict(zip(placed, [cell for cell, _ in self.places], strict=False)),
            "lines": dict.fromkeys(self.checks if self.places else (), self.places),
        }


def spliced(style, node, new, start=None, end=None):
    code = style.lines[node.lineno - 1].code
    start, end = node.col_offset if start is None else start, end or node.end_col_offset
    return Edit(node.lineno - 1, code[:start] + new + code[end:])


def operators(style, tree, rng):
    for node in ast.walk(tree):
        if isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant):
            yield spliced(style, node, "", end=node.col_offset + 1)
            continue
        if isinstance(node, ast.BinOp):
            left, operator, right = node.left, node.op, node.right
        elif isinstance(node, ast.AugAssign):
            left, operator, right = node.target, node.op, node.value
        elif isinstance(node, ast.Compare):
            left, operator, right = node.left, node.ops[0], node.comparators[0]
        else:
            continue
        old, others = OPERATORS[type(operator)]
        new = rng.choice([*others, ""] if isinstance(node, ast.AugAssign) else others)
        at = style.lines[node.lineno - 1].code.index(old, left.end_col_offset, right.col_offset)
        yield spliced(style, node, new, at, at + len(old))


def names(style, tree, rng):
    """A misspelling, or another of the notebook's variables from the lines just above."""
    every = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    own = {node.id for node in every if isinstance(node.ctx, ast.Store)} - {"_"}
    for node in every:
        near = {each.id for each in every if 0 <= node.lineno - each.lineno < 8}
        others = sorted(near & own - {node.id})
        if others and node.id in own and isinstance(node.ctx, ast.Load) and rng.random() < 0.6:
            yield spliced(style, node, rng.choice(others))
        else:
            short = node.id[:-2] + node.id[-1] if len(node.id) > 3 else node.id + node.id[-1]
            new = rng.choice([short, node.id + "s"])
            renamed = ((node.id, new),) if isinstance(node.ctx, ast.Store) else ()
            yield replace(spliced(style, node, new), renamed=renamed, misspelt=node.id)


def indices(style, tree, rng):
    """A small whole number moved by one, two indices swapped, or a slice taken from the other end."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int and node.value < 3:
            yield spliced(style, node, str(rng.choice([abs(node.value - 1), node.value + 1])))
        elif isinstance(node, ast.Slice) and not node.step and (node.lower or node.upper):
            yield spliced(style, node, ast.unparse(ast.Slice(node.upper, node.lower)))
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
            yield spliced(style, node.slice, ", ".join(map(ast.unparse, node.slice.elts[::-1])))
        elif isinstance(node, ast.Subscript) and isinstance(inner := node.value, ast.Subscript):
            table, first, second = map(ast.unparse, (inner.value, inner.slice, node.slice))
            yield spliced(style, node, f"{table}[{second}][{first}]")


def indents(style, tree, rng):
    """The last line of a loop falls out of it, or the line after a loop falls in."""
    for node in ast.walk(tree):
        body = node.body if isinstance(getattr(node, "body", None), list) else []
        if isinstance(node, ast.For | ast.While | ast.If) and len(body) > 1:
            yield Edit(body[-1].lineno - 1, style.lines[body[-1].lineno - 1].code[4:])
        for loop, after in pairwise(body):
            line = style.lines[after.lineno - 1]
            together = style.lines[loop.lineno - 1].block == line.block
            if isinstance(loop, ast.For | ast.While) and together:
                yield Edit(after.lineno - 1, "    " + line.code)


def deletions(style, tree, rng):
    """Not of an import or a function, whose loss rightly costs every result that needs it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Return):
            yield Edit(node.lineno - 1, None)


KINDS = {
    "operator": operators,
    "name": names,
    "index": indices,
    "indent": indents,
    "deletion": deletions,
}
WEIGHTS = [3, 3, 3, 1, 2]  # a notebook has few lines whose indent can change


def gap_left_by(deleted, at, lines):
    """A deleted line is missed in its block, or where its name is next used.

    If it leaves its block with nothing but prints, the task has no code, and so no line to change.
    """
    block = [index for index, line in enumerate(lines) if line.block == deleted.block]
    if all(lines[index].code.startswith("print(") for index in block):
        return []
    if not (target := re.match(r"\s*(\w+) = ", deleted.code)):
        return block
    uses = [i for i in range(at, len(lines)) if re.search(rf"\b{target[1]}\b", lines[i].code)]
    return sorted({*block, *uses[:1]})


def other_end_of(edit, lines):
    """A name that stands on two lines only, and is misspelt on one, is as well mended on the other."""
    if not edit.misspelt:
        return []
    holding = [at for at, line in enumerate(lines) if re.search(rf"\b{edit.misspelt}\b", line.code)]
    is_bound = any(re.match(rf"\s*{edit.misspelt} = ", lines[at].code) for at in holding)
    return holding if len(holding) == 1 and (edit.renamed or is_bound) else []


def apply(style, edit):
    """The broken notebook, and where to mend it."""
    lines, old = list(style.lines), style.lines[edit.index]
    if edit.code is None:
        del lines[edit.index]
        at_fault = gap_left_by(old, edit.index, lines)
    else:
        lines[edit.index], at_fault = replace(old, code=edit.code), [edit.index]
        at_fault += other_end_of(edit, lines)
    broken = replace(style, lines=tuple(lines))
    return broken, tuple(map(broken.place, at_fault))


def parses(style):
    try:
        return all(compile(cell, "<cell>", "exec") for cell in style.cells)
    except SyntaxError:
        return False


def draw(oracle, count, seed):
    """`count` mutants that spoil a value, the styles in turn, and a tally of those set aside."""
    rng, tried, found, set_aside = random.Random(seed), set(), [], Counter()
    styles = cycle(rng.sample(list(STYLES.values()), len(STYLES)))
    style = next(styles)
    while len(found) < count:
        [kind] = rng.choices(list(KINDS), WEIGHTS)
        edits = KINDS[kind](style, ast.parse(style.source), rng)
        edits = [edit for edit in edits if (style.name, edit) not in tried]
        if not edits:
            continue
        edit = rng.choice(edits)
        tried.add((style.name, edit))
        broken, places = apply(style, edit)
        stage, verdict = oracle.first_change(broken) if parses(broken) else (None, "unparsable")
        stages = [stage]
        if (edit.renamed or stage == "codec") and verdict == CHANGED:
            # A right value under another name is right (rule 2), unless a later result misses it.
            # It is then fair to charge either the stage that it belongs to, or the one that fails.
            stage, verdict = oracle.first_change(broken, edit.renamed)
            stages.append(stage)
        if verdict != CHANGED:
            set_aside[verdict] += 1
            continue
        old = style.lines[edit.index]
        own_stage = style.blocks[old.block].stage
        about = f"{style.name}, {own_stage}: `{old.code}` became `{edit.code or ''}`"
        if stage == "train_loss" and oracle.changes(broken, "val_loss"):
            stages.append("val_loss")  # the training table is wrong, and either loss may pay
        if own_stage == "vocabulary" and kind == "deletion":
            stages.append("vocabulary")  # its size is gone, though its characters may remain
        checks = tuple(dict.fromkeys(CHARGED_TO.get(each, each) for each in stages))
        found.append(Mutant(broken, kind, about, checks, places))
        style = next(styles)
    return found, set_aside
