"""What a run observed. All of it comes from beside student code, so all of it is validated."""

import base64
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from grader.records.base import Record
from grader.records.trace import Trace

MAX_RECORDS = 200_000
MAX_EXCERPTS = 200
Small = Annotated[int, Field(ge=0, lt=2**31)]
Short = Annotated[str, Field(max_length=200)]
Labels = Annotated[tuple[Short | int, ...], Field(max_length=2000)]


class Site(Record):
    kind: Literal["site"]
    id: Short
    cell: Small
    line: Small
    role: Literal["bound", "returned", "shown", "printed", "passed", "drawn", "inner"]
    name: Short
    literal: bool  # the expression is made of literals alone
    in_loop: bool
    in_function: bool


class String(Record):
    kind: Literal["string", "printed"]
    id: int
    content: str


class Symbols(Record):
    """Distinct tokens, with their ids unless they are a bare set."""

    kind: Literal["symbols"]
    id: int
    tokens: Annotated[tuple[Short, ...], Field(max_length=2000)]
    ids: Annotated[tuple[Small, ...], Field(max_length=2000)] | None
    direction: Literal["to_id", "to_token", "list", "set"]


class Coding(Record):
    """The start of what went into and came out of a call that encodes or decodes."""

    kind: Literal["coding"]
    id: int
    text: Short
    ids: Annotated[tuple[Small, ...], Field(max_length=200)]
    direction: Literal["to_id", "to_token"]


class Sequence(Record):
    kind: Literal["sequence"]
    id: int
    length: Small
    head: Annotated[tuple[Small, ...], Field(max_length=200)]


class Grid(Record):
    kind: Literal["table"]
    id: int
    shape: Annotated[
        tuple[Annotated[int, Field(gt=0, le=2000)], ...], Field(min_length=1, max_length=2)
    ]
    rows: Labels | None
    columns: Labels | None
    data: str
    picture: bool = False

    @cached_property
    def values(self) -> NDArray[np.float64]:
        data = base64.b64decode(self.data)
        dtype = "<f4" if len(data) == 4 * math.prod(self.shape) else "<f8"
        return np.frombuffer(data, dtype).astype(np.float64).reshape(self.shape)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for labels, side in zip((self.rows, self.columns), self.values.shape, strict=False):
            if labels is not None and len(labels) != side:
                raise ValueError("as many labels as entries")
        return self


class _Excerpt(Record):
    kind: Literal["excerpt"]
    id: int
    start: Small
    stop: Small


class _Seen(Record):
    kind: Literal["seen"]
    site: Short
    turn: Small
    path: Short
    number: float | None = None
    value: int | None = None


class _Progress(Record):
    kind: Literal["at"]
    cell: Small
    line: Small


class _Literals(Record):
    kind: Literal["literals"]
    numbers: tuple[float, ...]
    targets: tuple[float | str, ...]


Value = float | String | Symbols | Coding | Sequence | Grid
_Line = (
    Site | String | Symbols | Coding | Sequence | Grid | _Excerpt | _Seen | _Progress | _Literals
)


@dataclass(frozen=True, eq=False)
class Observation:
    site: Site
    turn: int  # which occurrence at the site
    path: str  # where in the site's value, as in `.counts` or `['loss']`
    value: Value
    cell: int  # the cell and top-level line that were running, wherever the site is
    line: int

    @property
    def key(self) -> tuple[str, int, str]:
        return self.site.id, self.turn, self.path

    @property
    def name(self) -> str:
        return (
            self.site.name + self.path
            if self.site.name and self.path not in ("output", "picture")
            else self.site.name
        )

    @property
    def shown(self) -> bool:
        return self.site.role in ("shown", "printed")


@dataclass(frozen=True)
class Evidence:
    observations: tuple[Observation, ...]
    literals: frozenset[float]  # every number that is written in the code
    targets: frozenset[float | str]  # the literals, and their names, that results are compared with


@cache
def _line_reader() -> TypeAdapter[_Line]:
    return TypeAdapter(Annotated[_Line, Field(discriminator="kind")])


def _records(stream: bytes) -> Iterator[_Line]:
    reader = _line_reader()
    for line in stream.split(b"\n", MAX_RECORDS)[:-1]:
        with suppress(ValidationError):
            yield reader.validate_json(line)


def read_evidence(trace: Trace, text: str) -> Evidence:
    """Parse a run's streams. What is not a valid record is dropped."""
    observations = []
    literals: set[float] = set()
    targets: set[float | str] = set()
    for first_cell, stream in trace.streams:
        sites: dict[str, Site] = {}
        values: dict[int | None, Value] = {}
        cell = line = excerpts = 0
        for record in _records(stream):
            match record:
                case _Seen():
                    value = record.number if record.number is not None else values.get(record.value)
                    if value is not None and record.site in sites and cell >= first_cell:
                        observations.append(
                            Observation(
                                sites[record.site], record.turn, record.path, value, cell, line
                            )
                        )
                case Site():
                    sites[record.id] = record
                case _Progress():
                    cell, line = record.cell, record.line
                case _Literals():
                    literals.update(record.numbers)
                    targets.update(record.targets)
                case _Excerpt():
                    # A few bytes each on the wire, but up to the whole text here.
                    excerpts += 1 + (record.stop - record.start > len(text) // 20) * 9
                    if excerpts <= MAX_EXCERPTS:
                        values[record.id] = String(
                            kind="string", id=record.id, content=text[record.start : record.stop]
                        )
                case _:
                    values[record.id] = record
    return Evidence(tuple(observations), frozenset(literals), frozenset(targets))
