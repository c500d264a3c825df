"""Pictures, as plain data. `checks/drawing.py` makes them, and the report lays them out."""

from typing import Literal

from grader.records.base import Record


class Heatmap(Record):
    kind: Literal["heatmap"] = "heatmap"
    caption: str
    labels: tuple[str, ...]
    rows: int
    shades: str  # a PNG of one pixel a cell, in base64
    axes: tuple[str, str] = ("", "")  # what the rows are, and the columns


class Bars(Record):
    kind: Literal["bars"] = "bars"
    caption: str
    labels: tuple[str, ...]
    heights: tuple[float, ...]
    level: tuple[str, float] | None = None  # a reference line, and its name


class Curve(Record):
    kind: Literal["curve"] = "curve"
    caption: str
    points: tuple[tuple[float, float], ...]
    axes: tuple[str, str] = ("", "")  # across, and up
    level: tuple[str, float] | None = None


class Listing(Record):
    kind: Literal["listing"] = "listing"
    caption: str
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


Panel = Heatmap | Bars | Curve | Listing


class Figure(Record):
    panels: tuple[Panel, ...]

    # The rest is what a template that was copied from 0.1.1 draws.
    differences: str | None = None  # a PNG like `shades`, black where the table is wrong

    @property
    def labels(self) -> tuple[str, ...]:
        return self._tables[0].labels if self._tables else ()

    @property
    def rows(self) -> int:
        return self._tables[0].rows if self._tables else 0

    @property
    def shades(self) -> str:
        return self._tables[0].shades if self._tables else ""

    @property
    def _tables(self) -> list[Heatmap]:
        return [panel for panel in self.panels if isinstance(panel, Heatmap)]
