"""What a run leaves behind: the probe's streams, unparsed, and what went wrong."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from grader.records.base import Record

Limit = Literal[
    "cell_timeout", "timeout", "training", "memory", "disk", "processes", "crash", "kernels"
]
ALLOCATION_FAILED = re.compile(
    r"MemoryError|can't allocate memory|Cannot allocate memory|bad_alloc"
)


class Frame(Record):
    file: Annotated[str, Field(max_length=200)]
    line: Annotated[int, Field(ge=0, lt=2**31)]
    function: Annotated[str, Field(max_length=200)]


class Raised(Record):
    kind: Literal["error"]
    cell: int
    type: Annotated[str, Field(max_length=200)]
    message: Annotated[str, Field(max_length=1000)]
    frames: Annotated[tuple[Frame, ...], Field(max_length=8)]

    @property
    def breach(self) -> Limit | None:
        if ALLOCATION_FAILED.search(f"{self.type} {self.message}"):
            return "memory"
        return "training" if self.type == "TrainingCutShort" else None


class Incident(Record):
    """A cell that did not finish: it raised, met a limit, or both."""

    cell: int
    line: int | None = None
    breach: Limit | None = None
    raised: Raised | None = None


@dataclass(frozen=True)
class Trace:
    # One for each kernel, with the first cell that it counts for: a later one replays the others.
    streams: tuple[tuple[int, bytes], ...]
    incidents: tuple[Incident, ...]


def errors_in(stream: bytes) -> Iterator[Raised]:
    for line in re.findall(rb'\{"kind": "error".{0,20000}', stream)[:1000]:
        with suppress(ValidationError):
            yield Raised.model_validate_json(line)


def last_line_started(stream: bytes, cell: int) -> int | None:
    mark = b'{"kind": "at", "cell": %d, "line": ' % cell
    found = re.match(rb"\d{1,9}", stream.rpartition(mark)[2]) if mark in stream else None
    return int(found[0]) if found else None
