"""The notebook as the report lists it: numbered, highlighted, and with each finding at its line."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from markupsafe import Markup, escape

from grader.records.result import Cell
from grader.report.highlight import highlighted
from grader.report.phrases import points
from grader.report.view import Outline

# Past these, a notebook is shown in part or in one colour, so that its page stays quick.
LONGEST_LINE = 500
MOST_LINES = 5_000
MOST_HIGHLIGHTED = 60_000  # characters
LONGEST_HIGHLIGHTED = 500  # lines of one cell


@dataclass(frozen=True)
class Pin:
    status: str  # a check's, or `note`
    text: str
    check: str | None = None  # the lost check to link to


@dataclass(frozen=True)
class Line:
    number: int
    html: Markup
    pins: list[Pin]

    @property
    def is_wrong(self) -> bool:
        return any(pin.status == "fail" for pin in self.pins)


@dataclass(frozen=True)
class Listed:
    cell: Cell
    number: int | None = None  # among the code cells
    lines: list[Line] = field(default_factory=list)
    left_out: int = 0  # lines


def listing(outline: Outline) -> Iterator[Listed]:
    pins: dict[int, list[tuple[int, Pin]]] = defaultdict(list)
    for at, line, pin in _pins(outline):
        pins[at or 0].append((line or 1, pin))
    number, room, colours = 0, MOST_LINES, MOST_HIGHLIGHTED
    for cell in outline.result.notebook:
        if cell.kind == "markdown":
            yield Listed(cell)
            continue
        number += 1
        source = [_cut(line) for line in cell.source.rstrip().split("\n")]
        here = defaultdict(list)
        for line, pin in pins[number]:
            here[min(max(line, 1), len(source))].append(pin)
        size = sum(map(len, source))
        coloured = size <= colours and len(source) <= LONGEST_HIGHLIGHTED
        html = highlighted(source) if coloured else source
        shown = sorted({*range(1, min(len(source), room) + 1), *here})
        room = max(0, room - len(shown))
        colours -= size if coloured else 0
        lines = [Line(at, escape(html[at - 1]), here[at]) for at in shown]
        yield Listed(cell, number, lines, len(source) - len(shown))


def _pins(outline: Outline) -> Iterator[tuple[int | None, int | None, Pin]]:
    for fix in outline.fixes:
        first, problem = fix.checks[0], fix.problem
        cost = f"(\N{MINUS SIGN}{points(fix.lost)})"
        marked = set()
        if problem:
            marked.add((problem.cell, problem.line))
            yield problem.cell, problem.line, Pin("fail", f"{problem.message} {cost}", first.id)
        for other in fix.again:
            marked.add((other.cell, other.line))
            yield other.cell, other.line, Pin("fail", other.message, first.id)
        for check in fix.checks:
            if check.fix_at and (place := (check.fix_at.cell, check.fix_at.line)) not in marked:
                marked.add(place)
                yield *place, Pin("fail", f"Change this. {fix.title} {cost}", check.id)
        if not marked:
            yield first.cell, first.line, Pin("fail", f"{fix.title} {cost}", first.id)
        elif not problem and (first.cell, first.line) not in marked:
            yield first.cell, first.line, Pin("note", f"{first.title}: seen here", first.id)
    for problem in outline.asides:
        yield problem.cell, problem.line, Pin("note", problem.message)
    for problem in outline.result.problems:
        for later in problem.followed_by:
            text = f"This failed only because of the error in cell {problem.cell}."
            yield later.cell, later.line, Pin("note", text)
    for check in outline.result.checks:
        if check.status in ("pass", "carried") and not check.lost:
            yield check.cell, check.line, Pin(check.status, check.title)


def _cut(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} \N{HORIZONTAL ELLIPSIS}"
