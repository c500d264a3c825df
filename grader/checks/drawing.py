"""Makes the report's pictures, chosen to show what is wrong with a value."""

import base64
import io
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from grader.records.figure import Bars, Curve, Figure, Heatmap, Listing, Panel

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Axes = tuple[str, str]

VISIBLE = {
    " ": "\N{OPEN BOX}",
    "\n": "\N{DOWNWARDS ARROW WITH CORNER LEFTWARDS}",
    "\t": "\N{RIGHTWARDS ARROW}",
}
WORST_CELLS = 5
MOST_POINTS = 300
SHADING = "Darker is larger, on a log scale."


def draw_table(
    labels: Sequence[str], table: Array, expected: Array, differs: Mask, axes: Axes = ("", "")
) -> Figure:
    """A right table alone. A wrong one beside the expected, with what tells them apart."""
    table, expected = np.atleast_2d(table), np.atleast_2d(expected)
    differs = np.atleast_2d(differs)
    if not differs.any():
        return Figure(panels=heatmaps(labels, {f"Yours. {SHADING}": table}, axes))
    peak, right_peak = (np.abs(_finite(each)).max() for each in (table, expected))
    if peak and not right_peak / 4 < peak < right_peak * 4:  # one would be all black, or all white
        yours, right = (f"The darkest is {each}." for each in _shown(peak, right_peak))
        pictures = heatmaps(labels, {f"Yours, on a log scale. {yours}": table}, axes)
        pictures += heatmaps(labels, {f"Expected, on its own scale. {right}": expected}, axes)
    else:
        both = {f"Yours. {SHADING}": table, "Expected, on the same scale.": expected}
        pictures = heatmaps(labels, both, axes)
    clues = _clues(_visible(labels), table, expected, differs, axes)
    return Figure(panels=(*pictures, *clues), differences=_png(differs * 1.0))


def heatmaps(
    labels: Sequence[str], tables: dict[str, Array], axes: Axes = ("", "")
) -> tuple[Heatmap, ...]:
    """One for each caption, all on the last one's scale. Red marks what is no finite number."""
    sizes = np.abs(_finite(list(tables.values())[-1]))
    top = sizes.max() or 1
    floor = max(sizes[sizes > 0].min(initial=top), top / 1e4)
    pictures = []
    for caption, table in tables.items():
        shades = np.log1p(np.minimum(np.abs(_finite(table)), top) / floor) / np.log1p(top / floor)
        broken = ~np.isfinite(table)
        pictures.append(
            Heatmap(
                caption=caption + (" Red is NaN or infinite." if broken.any() else ""),
                labels=_visible(labels),
                rows=len(table),
                shades=_png(shades, broken),
                axes=axes,
            )
        )
    return tuple(pictures)


def curve(
    caption: str,
    points: Sequence[tuple[float, float]],
    axes: Axes,
    level: tuple[str, float] | None = None,
) -> Curve:
    """Thinned to what a page can show, and without the points that are not finite."""
    finite = [(float(x), float(y)) for x, y in points if np.isfinite([x, y]).all()]
    kept = np.linspace(0, len(finite) - 1, min(len(finite), MOST_POINTS)).round().astype(int)
    return Curve(caption=caption, points=tuple(finite[at] for at in kept), axes=axes, level=level)


def _clues(
    labels: tuple[str, ...], table: Array, expected: Array, differs: Mask, axes: Axes
) -> Iterator[Panel]:
    square = len(table) == len(labels)
    with np.errstate(all="ignore"):
        sums, right_sums = table.sum(axis=1), expected.sum(axis=1)
        gaps = np.where(differs, np.nan_to_num(np.abs(table - expected), nan=np.inf), -1)
    should_be_level = square and np.allclose(right_sums, right_sums[0])
    if should_be_level and np.isfinite(sums).all() and not np.allclose(sums, right_sums, 1e-4):
        yield Bars(
            caption="The sum of each of your rows.",
            labels=labels,
            heights=tuple(sums.tolist()),
            level=("expected", float(right_sums[0])),
        )
    elif differs.mean() < 0.2:  # any more make a black square, or the table's own pattern
        yield Heatmap(
            caption="Black marks each cell that differs.",
            labels=labels,
            rows=len(table),
            shades=_png(differs * 1.0),
            axes=axes,
        )
    worst = np.argsort(-gaps, axis=None, kind="stable")[: min(WORST_CELLS, differs.sum())]
    rows = [
        (labels[row] if square else "", labels[at], *_shown(table[row, at], expected[row, at]))
        for row, at in zip(*np.unravel_index(worst, gaps.shape), strict=True)
    ]
    headings = (axes[0] or "row", axes[1] or "column", "yours", "expected")
    first = 0 if square else 1
    yield Listing(
        caption=f"The furthest off, of {differs.sum():,} cells that differ.",
        headings=headings[first:],
        rows=tuple(row[first:] for row in rows),
    )


def _shown(*numbers: float) -> list[str]:
    return [f"{each:,.0f}" if 1000 <= abs(each) < 1e12 else f"{each:.5g}" for each in numbers]


def _visible(labels: Sequence[str]) -> tuple[str, ...]:
    return tuple(VISIBLE.get(label, label.strip("<>") or label) for label in labels)


def _finite(table: Array) -> Array:
    return np.nan_to_num(table, posinf=0, neginf=0)


def _png(darkness: NDArray[np.floating], red: Mask | None = None) -> str:
    pixels = (255 - 255 * darkness).astype(np.uint8)
    if red is not None and red.any():
        pixels = np.where(red[..., None], np.array([214, 60, 50], np.uint8), pixels[..., None])
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()
