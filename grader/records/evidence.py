"""What a run observed. All of it comes from beside student code, so all of it is validated."""

import base64
import math
import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from grader.records.base import Record
from grader.records.trace import Limit, Raised
from grader.records.training import TrainingValue

LONG_TEXT = 10_000
Small = Annotated[int, Field(ge=0, lt=2**31)]
Short = Annotated[str, Field(max_length=200)]
Labels = Annotated[tuple[Short | int, ...], Field(max_length=2000)]


class Site(Record):
    kind: Literal["site"]
    id: Short
    unit: Short
    node: int  # its number in the unit's syntax tree
    cell: Small
    line: Small
    role: Literal[
        "bound", "returned", "shown", "printed", "passed", "drawn", "inner", "mended", "supplied"
    ]
    name: Short
    in_loop: bool
    in_function: bool


class Source(Record):
    """A unit of code as it ran: a cell, a module, or what a magic was given."""

    kind: Literal["source"]
    unit: Short
    cell: Small
    within: Short  # the step that ran it, unless it is a cell
    is_module: bool
    code: str
    lines: tuple[Small, ...]  # of each numbered node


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


class Outline(Record):
    """Some data of which only the type and the size could be read."""

    kind: Literal["outline"]
    id: int
    type: Short
    shape: Annotated[tuple[int, ...], Field(max_length=8)]


Value = float | String | Symbols | Coding | Sequence | Grid | Outline | TrainingValue


@dataclass(eq=False)
class Step:
    """A top-level statement that started. With no unit, a cell that did not parse."""

    cell: int
    line: int
    unit: str = ""
    node: int = -1
    error: Raised | None = None

    @property
    def id(self) -> str:
        return f"{self.unit or self.cell}:{self.node}"

    @property
    def is_stopped(self) -> bool:
        """Whether it is training that we ended, which is no fault of the notebook's."""
        return self.error is not None and self.error.type == "training"

    @property
    def met_a_limit(self) -> bool:
        return self.error is not None and self.error.type in get_args(Limit)

    @property
    def place(self) -> tuple[int, int]:
        """The cell and line: if it failed, the innermost of the notebook's own."""
        for frame in reversed(self.error.frames if self.error else ()):
            if cell := re.fullmatch(r"<cell (\d{1,6})>", frame.file):
                return int(cell[1]), frame.line
        return self.cell, self.line


@dataclass(frozen=True, eq=False)
class Observation:
    site: Site
    step: Step  # what was running, wherever the site is
    turn: int  # which occurrence at the site in that step
    path: str  # where in the site's value, as in `.counts` or `['loss']`
    value: Value
    from_output: bool = False  # it was read from printed text

    @property
    def place(self) -> tuple[str, str, str, type]:
        """The same on every text, and for every turn."""
        return self.site.id, self.step.id, self.path, type(self.value)

    @property
    def name(self) -> str:
        return self.site.name and self.site.name + self.path

    @property
    def shown(self) -> bool:
        return self.site.role in ("shown", "printed")

    @property
    def is_data(self) -> bool:
        """Whether this is long enough to be the text, or its ids."""
        if isinstance(self.value, String):
            return self.value.kind == "string" and len(self.value.content) >= LONG_TEXT
        return isinstance(self.value, Sequence) and self.value.length >= LONG_TEXT

    @property
    def identity(self) -> Hashable:
        """The same for equal values."""
        value = self.value
        return repr(value) if isinstance(value, float) else (value.kind, value.id)


@dataclass(frozen=True)
class Evidence:
    observations: tuple[Observation, ...]
    steps: tuple[Step, ...]
    sources: tuple[Source, ...]
    is_complete: bool = True
    # Of a repair: by step, unit and node, the turns at which a right value was put in.
    mended: Mapping[tuple[str, str, int], Collection[int]] = field(default_factory=dict)
    unparsed: Mapping[int, str] = field(default_factory=dict)  # the cells that did not parse
