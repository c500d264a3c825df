"""The figures, as Markdown."""

import os
import platform
from importlib.metadata import version
from statistics import median

from benchmarks.environment import PEERS, SHARED
from benchmarks.rows import Row
from benchmarks.schedule import SAMPLED, Figures

COLUMNS = (
    "tool    ",
    "wall s",
    "     min-max",
    "s each",
    "our speed",
    "  CPU s",
    "PSS MB",
    "RSS MB",
    "raised",
)


def heading(peers: list[str], repeats: int, class_repeats: int) -> str:
    packages = [f"{name}=={version(name)}" for name in SHARED] + [PEERS[name] for name in peers]
    return (
        f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}, "
        f"load {os.getloadavg()[0]:.2f} at the start, Python {platform.python_version()}\n"
        f"{', '.join(packages)}\n"
        f"Times are medians of {repeats}, and of {class_repeats} for a class.\n"
        "Our speed is the tool's wall time over ours.\n"
        "Memory is the peak sum over the process tree, all jobs together, in one untimed run\n"
        f"of at most {SAMPLED} notebooks.\n"
        "Raised counts the notebooks with an error in a cell."
    )


def render(row: Row, figures: dict[str, Figures]) -> str:
    ours = median(usage.wall for usage in figures["ours"].timed)
    lines = [f"\n{row.title}\n", line(*COLUMNS), line(*("-" * len(name) for name in COLUMNS))]
    notes = []
    for name, tool in figures.items():
        walls = [usage.wall for usage in tool.timed]
        wall = median(walls)
        lines.append(
            line(
                name,
                f"{wall:.2f}",
                f"{min(walls):.2f}-{max(walls):.2f}",
                f"{wall / len(row.notebooks):.2f}",
                "" if name == "ours" else f"{wall / ours:.2f}x",
                f"{median(usage.cpu for usage in tool.timed):.2f}",
                f"{tool.sampled.pss / 1e6:.0f}",
                f"{tool.sampled.rss / 1e6:.0f}",
                str(len(tool.raised)),
            )
        )
        # A cell that fails skips its work, as after a download, so the times are not alike there.
        if extra := tool.raised - figures["ours"].raised:
            notes.append(f"\nRaised under {name} but not under ours: {', '.join(sorted(extra))}")
    return "\n".join(lines + notes)


def line(*cells: str) -> str:
    padded = (cell.rjust(len(name)) for cell, name in zip(cells, COLUMNS, strict=True))
    return f"| {' | '.join(padded)} |"
