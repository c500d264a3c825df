"""A table as a picture of one pixel a cell, for the report to enlarge and label."""

import base64
import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from grader.records.findings import Figure

STAND_INS = {
    " ": "\N{OPEN BOX}",
    "\n": "\N{DOWNWARDS ARROW WITH CORNER LEFTWARDS}",
    "\t": "\N{RIGHTWARDS ARROW}",
}


def draw_table(
    labels: tuple[str, ...], table: NDArray[np.float64], differs: NDArray[np.bool_]
) -> Figure:
    sizes = np.abs(np.nan_to_num(np.atleast_2d(table), posinf=0, neginf=0))
    floor = max(sizes[sizes > 0].min(initial=np.inf), sizes.max() / 1e4) if sizes.any() else 1
    shades = np.log1p(sizes / floor)
    return Figure(
        labels=tuple(STAND_INS.get(label, label.strip("<>") or label) for label in labels),
        rows=len(sizes),
        shades=_png(shades / (shades.max() or 1)),
        differences=_png(np.atleast_2d(differs) * 1.0) if differs.any() else None,
    )


def _png(darkness: NDArray[np.floating]) -> str:
    buffer = io.BytesIO()
    Image.fromarray((255 - 255 * darkness).astype(np.uint8)).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()
