"""All that a kernel is told about its run."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

TextKind = Literal["course", "stand_in", "twin"]
# "user" is an unprivileged user without Landlock: it hides only what is in closed folders.
Isolation = Literal["landlock", "user", "none"]
DISK_FULL_STATUS = 228  # a kernel's exit status when it cannot write what it saw
DATA_SUFFIXES = (".txt", ".text", ".csv", ".dat")


def is_own_name(path: str, name: str, aliases: Iterable[str]) -> bool:
    """Whether this file has the text's name, or is a data file with one of its aliases in it."""
    base = path.replace("\\", "/").rpartition("/")[2].lower()
    aliased = base.endswith(DATA_SUFFIXES) and any(alias.lower() in base for alias in aliases)
    return aliased or base == name.lower()


@dataclass(frozen=True)
class RunFolder:
    """The layout of one run on disk. The notebook may write under `home` alone."""

    root: Path

    @property
    def spec(self) -> Path:
        return self.root / "spec.json"

    @property
    def evidence(self) -> Path:
        return self.root / "evidence"

    @property
    def journal(self) -> Path:
        return self.root / "journal"

    @property
    def log(self) -> Path:
        return self.root / "log"

    @property
    def text(self) -> Path:
        return self.root / "text"

    @property
    def sockets(self) -> Path:
        return self.root / "s"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def work(self) -> Path:
        return self.home / "work"


@dataclass(frozen=True)
class RunSpec:
    connection: dict[str, str | int]  # Jupyter's; empty where cells come over a plain socket
    cells: list[int]  # the number of each cell that will be sent, in order
    skipped: dict[str, list[int]]  # by cell number, the lines that were fatal in earlier attempts
    text_kind: TextKind
    text_name: str
    text_aliases: list[str]
    text_is_named: bool  # whether the notebook's code has one of the text's own names
    probe: dict[str, Any]  # what the probe is asked to do
    isolation: Isolation
    hidden: list[str]
    memory: int
    file_size: int
    processes: int
    output: int
    training_seconds: float | None
    forecast_seconds: float | None = None  # a loop that would take far longer is stopped early

    def write(self, path: Path) -> None:
        path.touch(mode=0o600)
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))
