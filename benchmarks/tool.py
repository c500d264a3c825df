"""What the benchmark asks of each grader."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks.rows import Row


@dataclass(frozen=True)
class Command:
    argv: list[str | Path]
    cwd: Path
    env: dict[str, str] | None = None


@dataclass(frozen=True)
class Outcome:
    score: float
    errors: list[str]  # raised by the student's cells


class Tool(Protocol):
    name: str

    def prepare(self, row: Row, folder: Path) -> list[Command]:
        """Lay out the row in an empty folder, untimed. The commands are run side by side."""

    def outcome(self, student: str, folder: Path) -> Outcome:
        """Raises BenchmarkError unless the student's notebook was run and scored."""
