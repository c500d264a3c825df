"""What the probe records of a model that is trained. Ids are in the notebook's own order."""

import base64
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from grader.records.base import Record

Count = Annotated[int, Field(ge=0, lt=2**53)]
Side = Annotated[int, Field(gt=0, le=100_000)]


class Matrix(Record):
    shape: tuple[Side, Side]
    data: str  # float32, in base64

    @cached_property
    def values(self) -> NDArray[np.float64]:
        entries = np.frombuffer(base64.b64decode(self.data), "<f4")
        return entries.astype(np.float64).reshape(self.shape)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        self.values  # noqa: B018
        return self


class State(Record):
    """A table's weights, with its bias as one more row. Of a larger model, its answers."""

    step: Count
    weights: Matrix


class Batch(State):
    """One step in full: the table before it, and the gradient that its loss gave."""

    gradient: Matrix
    pairs: Matrix | None  # how often each input came with each target


class TrainingRecord(Record):
    """One set of parameters, as it stands at the end of a top-level statement."""

    kind: Literal["training"]
    id: int
    model: Count  # the same in each record of these parameters
    at: tuple[Count, Count] | None  # the cell and line of the latest `backward`
    first: State
    late: tuple[State, ...]  # a few, from the second half of the steps
    last: State
    # The order in which a larger model was asked about its contexts. A table has none.
    tokens: Annotated[tuple[str, ...], Field(max_length=2000)] | None
    curve: tuple[tuple[Count, float], ...]  # (step, loss)
    batches: tuple[Batch, ...]
    pairs: Matrix | None  # summed over a good many of the steps
    moves: Count  # of the steps that were looked at, those after which the parameters changed
    stale_moves: Count  # and of those, the ones whose gradient was still there at the next step
    softmax_sizes: tuple[Count, ...]  # the length of the axis of each softmax in the loss


class Scored(Record):
    """One call of a library's loss function on a table's logits, which nothing was trained on."""

    model: Count
    step: Count
    loss: float
    size: Count
    inputs: tuple[Count, ...]  # some of its examples
    targets: tuple[Count, ...]


class Scoring(Record):
    """The latest such calls of a top-level statement, in order."""

    kind: Literal["scoring"]
    id: int
    calls: tuple[Scored, ...]


TrainingValue = TrainingRecord | Scoring
