"""Reads the probe's JSON lines into evidence. What is not a valid record is dropped."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from grader.records.base import Record
from grader.records.evidence import (
    Coding,
    Evidence,
    Grid,
    Observation,
    Outline,
    Sequence,
    Short,
    Site,
    Small,
    Source,
    Step,
    String,
    Symbols,
    Value,
)
from grader.records.trace import Raised, Trace
from grader.records.training import TrainingValue

MAX_RECORDS = 400_000
EXCERPT_BUDGET = 40  # in lengths of the text: they are a few bytes each on the wire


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
    unit: Short
    node: int


class _Error(Record):
    kind: Literal["error"]
    raised: Raised


class _Mark(Record):
    kind: Literal["lost", "trial", "done"]
    number: int = 0
    container: int = 0


_Stored = String | Symbols | Coding | Sequence | Grid | Outline | TrainingValue
_Line = _Stored | Site | Source | _Error | _Excerpt | _Seen | _Progress | _Mark


def read_evidence(trace: Trace, text: str, cells: tuple[str, ...] = ()) -> Evidence:
    reader = _Reader(text)
    for _, stream in trace.streams:
        reader.read(stream)
    by_line = {(step.cell, step.line): step for step, _ in reader.steps.values()}
    # A line may hold several statements. The probe has marked those that raised.
    marked = [step for step, _ in reader.steps.values() if step.error]
    for step in marked:
        step.error = None
    for each in trace.incidents:
        error = Raised(type=each.breach, message="", frames=()) if each.breach else each.raised
        place = each.cell, each.line or 0
        waiting = [one for one in marked if (one.cell, one.line) == place and not one.error]
        if not (failed := waiting[0] if waiting and each.raised else by_line.get(place)):
            failed = Step(each.cell, error.frames[0].line if error and error.frames else 1)
            reader.steps.setdefault(failed.id, (failed, []))
        failed.error = error and error.model_copy(update={"frames": (each.raised or error).frames})
    reader.is_complete &= not trace.evidence_lost
    numbered = {at: cell for at, cell in enumerate(cells, 1) if str(at) not in reader.sources}
    return replace(reader.evidence(), unparsed=numbered)


def read_trials(trace: Trace, text: str) -> dict[tuple[int, int], Evidence]:
    """Of a repair run: each trial that ran to its end, by its number and container."""
    reader = _Reader(text)
    for _, stream in trace.streams[:1]:
        reader.read(stream)
    return reader.trials


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.sites: dict[str, Site] = {}
        self.sources: dict[str, Source] = {}
        self.values: dict[int | None, Value] = {}
        self.steps: dict[str, tuple[Step, list[Observation]]] = {}
        self.trials: dict[tuple[int, int], Evidence] = {}
        self.is_complete = True
        self.room = EXCERPT_BUDGET * len(text)

    def evidence(self) -> Evidence:
        steps = sorted(self.steps.values(), key=lambda each: each[0].cell)
        observations = tuple(each for _, seen in steps for each in seen)
        sources = tuple(self.sources.values())
        return Evidence(observations, tuple(step for step, _ in steps), sources, self.is_complete)

    def read(self, stream: bytes) -> None:
        step, trial = Step(0, 0), (0, 0)
        seen: list[Observation] = []
        for record in self._records(stream):
            match record:
                case _Seen():
                    value = (
                        self.values.get(record.value) if record.number is None else record.number
                    )
                    if value is not None and (site := self.sites.get(record.site)):
                        seen.append(Observation(site, step, record.turn, record.path, value))
                case Site():
                    self.sites[record.id] = record
                case _Progress():
                    step, seen = Step(record.cell, record.line, record.unit, record.node), []
                    # After a dead kernel, another one runs the earlier steps again.
                    self.steps.setdefault(step.id, (step, seen))
                case _Error():
                    step.error = record.raised
                case Source():
                    self.sources[record.unit] = record
                case _Excerpt():
                    self._keep_excerpt(record)
                case _Mark(kind="trial"):
                    self.steps, trial = {}, (record.number, record.container)
                case _Mark(kind="done"):
                    self.trials[trial] = self.evidence()
                case _Mark():
                    self.is_complete = False
                case _:
                    self.values[record.id] = record

    def _keep_excerpt(self, record: _Excerpt) -> None:
        if record.id not in self.values:
            content = self.text[record.start : record.stop] if self.room > 0 else ""
            self.room -= len(content)
            self.is_complete &= self.room > 0
            self.values[record.id] = String(kind="string", id=record.id, content=content)

    def _records(self, stream: bytes) -> Iterator[_Line]:
        *lines, rest = stream.split(b"\n", MAX_RECORDS)
        self.is_complete &= b"\n" not in rest
        for line in lines:
            with suppress(ValidationError):
                yield _line_reader().validate_json(line)


@cache
def _line_reader() -> TypeAdapter[_Line]:
    return TypeAdapter(Annotated[_Line, Field(discriminator="kind")])
