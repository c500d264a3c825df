"""Places bars and curves in a picture's coordinates, for `figures.html.j2`."""

from dataclasses import dataclass

from grader.records.figure import Bars, Curve

WIDTH, HEIGHT = 300, 190


@dataclass(frozen=True)
class Plot:
    points: list[tuple[float, float]]
    level: float | None  # where the reference line runs
    base: float  # where bars start
    step: float  # the room of one bar
    ticks: list[tuple[float, str]]  # up the side
    ends: tuple[str, str]  # of the axis across


def plot(panel: Bars | Curve) -> Plot:
    if isinstance(panel, Bars):
        data: list[tuple[float, float]] = list(enumerate(panel.heights))
        up, last_width, margin = [0.0], 1, 0
    else:
        data = list(panel.points)
        up, last_width, margin = [], 0, 6
    up += [y for _, y in data] + ([panel.level[1]] if panel.level else [])
    across = [x for x, _ in data] or [0]
    left, right = min(across), max(across) + last_width
    low, high = min(up, default=0), max(up, default=0)

    def height(y: float) -> float:
        return round(HEIGHT - (HEIGHT - 12) * ((y - low) / (high - low or 1)) - margin, 1)

    return Plot(
        points=[(round(WIDTH * (x - left) / (right - left or 1), 2), height(y)) for x, y in data],
        level=height(panel.level[1]) if panel.level else None,
        base=height(0),
        step=round(WIDTH / max(1, len(data)), 2),
        ticks=[(height(y), f"{y:.3g}") for y in sorted({low, low / 2 + high / 2, high})],
        ends=(f"{left:,g}", f"{right:,.0f}" if right >= 1000 else f"{right:g}"),
    )
