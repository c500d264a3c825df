"""The notebook as plain code, from which edited programs are put together."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from grader.judge.edits.editor import Edit
from grader.lineage.graph import Lineage
from grader.lineage.nodes import Statement
from grader.records.evidence import Step

MAX_CELLS = 10_000


@dataclass(frozen=True)
class Program:
    lineage: Lineage
    edits: tuple[Edit, ...] = ()

    @cached_property
    def statements(self) -> list[Statement]:
        """Those at the top level that ran, less any that had to be stopped."""
        steps = [each for each in self.lineage.evidence.steps if not each.met_a_limit]
        found = (self.lineage.statement(each.unit, each.node) for each in steps)
        return [each for each in found if each and each.unit in self.lines]

    @cached_property
    def lines(self) -> dict[str, list[str]]:
        lines = {
            each.unit: re.split(r"\r\n?|\n", each.code)
            for each in self.lineage.evidence.sources
            if each.unit == str(each.cell) and each.cell <= MAX_CELLS
        }
        for edit in self.edits:
            start = edit.statement.tree.lineno - 1
            lines[edit.statement.unit][start : start + len(edit.lines)] = edit.lines
        return lines

    def position(self, statement: Statement) -> int | None:
        """Of the top-level statement that holds this one."""
        return self._positions.get((statement.unit, statement.tree.lineno))

    def edited(self, edit: Edit) -> "Program":
        return replace(self, edits=(*self.edits, edit))

    def code(self, positions: Iterable[int]) -> str:
        chosen = [self.statements[at] for at in positions]
        return "\n".join(self.lines[each.unit][at - 1] for each in chosen for at in _span(each))

    @property
    def cells(self) -> tuple[str, ...]:
        """With each line in its place, and blank where nothing is to run."""
        count = max(each.cell for each in self.statements)
        return tuple(
            "\n".join(
                line if (unit, at) in self._positions else ""
                for at, line in enumerate(self.lines.get(unit, ()), 1)
            )
            for unit in map(str, range(1, count + 1))
        )

    def positions(self, steps: Collection[str], last: Step) -> set[int]:
        """Of these steps, and of the imports and definitions, for which lineage has no nodes."""
        busy = {node.step.id for node in self.lineage.nodes}.difference(steps)
        return {
            at
            for at, each in enumerate(self.statements)
            if f"{each.unit}:{each.number}" not in busy
            and (each.cell, each.number) <= (last.cell, last.node)
        }

    @cached_property
    def _positions(self) -> dict[tuple[str, int], int]:
        return {
            (each.unit, line): at for at, each in enumerate(self.statements) for line in _span(each)
        }


def _span(statement: Statement) -> range:
    tree = statement.tree
    first = min(each.lineno for each in (tree, *getattr(tree, "decorator_list", ())))
    return range(first, (tree.end_lineno or first) + 1)
