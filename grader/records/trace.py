"""What a run leaves behind: the probe's streams, unparsed, and what went wrong."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from grader.records.base import Record

Limit = Literal[
    "cell_timeout", "timeout", "training", "memory", "disk", "processes", "crash", "kernels"
]
OUR_STOPS: dict[str, Limit] = {"TrainingCutShort": "training", "TooManyTurns": "cell_timeout"}
ALLOCATION_FAILED = re.compile(
    r"MemoryError|can't allocate memory|Cannot allocate memory|bad_alloc"
)


class Frame(Record):
    file: Annotated[str, Field(max_length=200)]
    line: Annotated[int, Field(ge=0, lt=2**31)]
    function: Annotated[str, Field(max_length=200)]


class Raised(Record):
    type: Annotated[str, Field(max_length=200)]
    message: Annotated[str, Field(max_length=1000)]
    frames: Annotated[tuple[Frame, ...], Field(max_length=8)]

    @property
    def breach(self) -> Limit | None:
        if ALLOCATION_FAILED.search(f"{self.type} {self.message}"):
            return "memory"
        return OUR_STOPS.get(self.type)


class Incident(Record):
    """A top-level statement that did not finish: it raised, met a limit, or both."""

    cell: int
    line: int | None = None  # None where the cell did not parse, or did not start
    breach: Limit | None = None
    raised: Raised | None = None


@dataclass(frozen=True)
class Trace:
    # One for each kernel, with the first cell that it counts for. A later one replays the others
    # without their fatal statements, and goes on in the cell where the last of those was.
    streams: tuple[tuple[int, bytes], ...]
    incidents: tuple[Incident, ...]
    evidence_lost: bool = False  # some of what the probe wrote is not in the streams

    @property
    def rests_on_forecast(self) -> bool:
        return any(each.raised and each.raised.type == "TooManyTurns" for each in self.incidents)
