"""What a rubric holds. docs/rubric.md explains each key."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from grader.errors import RubricError, UsageError, did_you_mean
from grader.records.base import Record

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Size = Annotated[ByteSize, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Tolerance = Annotated[float, Field(gt=0, lt=1)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Key = tuple[str | int, ...]
Places = dict[Key, tuple[Path, int]]  # the file and line of each key
LEAST_MEMORY = 50_000_000
TOTAL = "total"  # in place of a check's id: the whole score


def _with_time_of_day(given: Any) -> Any:
    if isinstance(given, str) and not re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d", given):
        raise ValueError(f"Give a date and a time of day, as in 2026-10-03 23:59, not {given!r}.")
    return given


def _known_zone(name: str) -> str:
    if name not in (zones := available_timezones()):
        raise ValueError(f"There is no time zone {name!r}.{did_you_mean(name, zones)}")
    return name


def _requirement(line: str) -> str:
    from packaging.requirements import Requirement  # few rubrics have any, and it is slow to load

    Requirement(line)
    return line


Moment = Annotated[datetime, BeforeValidator(_with_time_of_day)]


class TextSource(Record):
    name: str = Field(pattern=r"^[\w][\w .-]*$")
    aliases: tuple[str, ...] = ()
    sha256: Sha256 | None = None
    url: str | None = None
    stand_in_sha256: Sha256 | None = None


class Limits(Record):
    cell_timeout: Seconds
    timeout: Seconds
    training: Seconds | None = None
    memory: Size
    disk: Size
    file_size: Size
    output: Size
    processes: int = Field(gt=0)
    upload: Size
    unpacked: Size


class Tolerances(Record):
    number: Tolerance
    drift: Tolerance
    table: Tolerance
    sample: Tolerance


class LatePolicy(Record):
    percent_per_day: float = Field(ge=0, le=100)
    grace_minutes: float = Field(default=0, ge=0)
    max_percent: float = Field(default=100, ge=0, le=100)
    due: Moment | None = None
    # Of every time that is written without an offset, here or in a download.
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    extensions: dict[str, Moment] = Field(default_factory=dict)  # by a student's id, name or email

    @model_validator(mode="after")
    def _has_zone(self) -> Self:
        if (self.due or self.extensions) and not self.timezone:
            raise ValueError("A due date needs a timezone, as in 'timezone: Europe/Oslo'.")
        return self


class Criterion(Record):
    title: str
    points: float = Field(ge=0, allow_inf_nan=False)
    task: str = ""
    extra_credit: bool = False
    hidden: bool = False
    tolerance: Tolerance | None = None
    partial_credit: dict[str, Share] = Field(default_factory=dict)
    next_step: str = ""
    manual: bool = False  # a written question: a person marks it, and no reference has it
    prompt: str = ""


class Advice(Record):
    title: str
    observed: str | None = None
    cause: str
    next_step: str | None = None


class Rubric(Record):
    format: Annotated[int, Field(ge=1, le=1)]
    title: str
    reference: str
    text: TextSource
    limits: Limits
    tolerances: Tolerances
    late: LatePolicy | None = None
    # Further requirements that notebooks may import.
    packages: tuple[Annotated[str, AfterValidator(_requirement)], ...] = ()
    checks: dict[str, Criterion] = Field(min_length=1)
    diagnoses: dict[str, Advice]
    messages: dict[str, str]

    _path: Path = PrivateAttr()
    _places: Places = PrivateAttr()

    @property
    def path(self) -> Path:
        return self._path

    @property
    def files(self) -> set[Path]:
        """This rubric's file, and those that it extends."""
        return {self._path, *(file for file, _ in self._places.values())}

    @property
    def reference_file(self) -> Path | None:
        """The instructor's own module, beside the rubric that names it. None if built in."""
        own = self.reference.endswith(".py")
        return self._places["reference",][0].parent / self.reference if own else None

    @property
    def own_reference(self) -> bytes:
        """The content of the instructor's own module, if there is one."""
        path = self.reference_file
        return path.read_bytes() if path and path.is_file() else b""

    @property
    def computed_checks(self) -> dict[str, Criterion]:
        """Those that the reference defines and the judge decides."""
        return {id_: check for id_, check in self.checks.items() if not check.manual}

    @property
    def hidden_checks(self) -> set[str]:
        return {id_ for id_, check in self.checks.items() if check.hidden}

    @property
    def own_tolerances(self) -> dict[str, float]:
        """By id, for the checks that set one."""
        return {id_: check.tolerance for id_, check in self.checks.items() if check.tolerance}

    @property
    def max_score(self) -> float:
        return sum(check.points for check in self.checks.values() if not check.extra_credit)

    def with_limits(self, **given: float | str | None) -> Self:
        changes = {name: value for name, value in given.items() if value is not None}
        try:
            limits = Limits.model_validate({**dict(self.limits), **changes})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name, wrong = error["loc"][0], error["input"]
            kind = "size such as 2G or 500M" if name == "memory" else "positive number of seconds"
            raise UsageError(f"The {name} limit must be a {kind}, not {wrong!r}.") from None
        if limits.memory < LEAST_MEMORY:
            raise UsageError(
                f"A memory limit of {limits.memory:,} bytes runs nothing. Give a unit, as in 2G."
            )
        return self.replace(limits=limits)

    @classmethod
    def from_copy(cls, dumped: bytes, original: Path) -> Self:
        """It has the templates that lie beside its original."""
        rubric = cls.model_validate_json(dumped)
        rubric._path, rubric._places = original, {("reference",): (original, 1)}
        return rubric

    def error(self, key: Key, problem: str) -> RubricError:
        return located_error(self._path, self._places, key, problem)


def located_error(path: Path, places: Places, key: Key, problem: str) -> RubricError:
    known = next((key[:n] for n in range(len(key), 0, -1) if key[:n] in places), None)
    file, line = places[known] if known else (path, 1)
    return RubricError(f"{file}, line {line}, {'.'.join(map(str, key))}: {problem}")
