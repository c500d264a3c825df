"""What an output folder remembers, and where in `.record/` it keeps it."""

import re
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import Field, ValidationError

from grader.errors import UsageError
from grader.files import write_atomically, write_by_content
from grader.intake.kept import Kept
from grader.intake.places import Place
from grader.records.base import Record
from grader.records.result import Result
from grader.rubric.loading import BUILT_IN, DEFAULT
from grader.rubric.schema import Rubric


class Copy(Record):
    """A file of the user's: where it was, and the name of our copy of it."""

    source: str = ""  # its whole path, or its name if it lies in the folder or is built in
    from_out: str = ""  # for when it is moved together with the folder
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Settings(Record):
    rubric: Copy
    limits: dict[str, str] = Field(default_factory=dict)  # those given as options
    text: Copy | None = None
    roster: Copy | None = None
    gradebook: Copy | None = None
    column: str | None = None
    cap: bool = True
    reveal: bool = False
    overrides: tuple[Copy, ...] = ()  # the files that were named, besides overrides.csv
    look: str = ""  # changes with the templates


class Graded(Record):
    hand_in: Kept
    result: str = Field(default="", pattern="^([0-9a-f]{64})?$")  # before lateness and overrides
    basis: str = ""  # a digest of the rubric and the text that it was graded by
    attempts: tuple[str, ...] = ("",)  # a digest of each one's work; 0.1.1 left none
    attempt: int = 1  # which of them this is
    fates: tuple[tuple[str, str], ...] = ()  # its rows of inputs.csv, where no files were kept
    removed: bool = False

    def numbered(self, attempts: tuple[str, ...]) -> Self:
        """After these attempts. Work that was handed in before has the number that it had then."""
        work = self.hand_in.work_digest
        attempts = attempts if work in attempts else (*attempts, work)
        return self.replace(attempts=attempts, attempt=attempts.index(work) + 1)


class ClassRecord(Record):
    format: Literal[1] = 1
    settings: Settings
    is_class: bool = False  # and not a folder in which someone checks their own notebooks
    graded: dict[str, Graded] = Field(default_factory=dict)
    ignored: tuple[str, ...] = ()

    @property
    def present(self) -> dict[str, Graded]:
        return {id_: each for id_, each in self.graded.items() if not each.removed}


class Store:
    """Copies are named by their content, so writing the record is the one step that counts."""

    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out / ".record"
        self.file, self.copies = self.folder / "class.json", self.folder / "copies"
        self.results = self.folder / "results"
        # In the order in which they are taken.
        self.grading = FileLock(self.folder / "grading.lock")
        self.class_files = FileLock(self.folder / "class-files.lock")
        self.changing = FileLock(self.folder / "changing.lock")

    def read(self) -> ClassRecord | None:
        if not self.file.is_file():
            return None
        try:
            return ClassRecord.model_validate_json(self.file.read_bytes())
        except ValidationError:
            raise UsageError(
                f"{self.file} is damaged, or from a later release. Restore it, or grade into "
                "another folder with --out."
            ) from None

    def write(self, record: ClassRecord) -> None:
        write_atomically(self.file, record.model_dump_json(exclude_defaults=True), durable=True)

    def keep(self, content: bytes, original: Path | None = None) -> Copy:
        sha256 = write_by_content(self.copies, content)
        if not original:
            return Copy(sha256=sha256)
        place = Place.of(original.resolve(), self.out)
        is_inside = original.resolve().is_relative_to(self.out.resolve())
        source = place.from_out if is_inside else place.whole
        return Copy(source=source, from_out=place.from_out, sha256=sha256)

    def places(self, copy: Copy) -> list[Path]:
        """Where the file was, and where it would be if it had moved with the folder."""
        names = filter(None, (copy.source, copy.from_out))
        return [*dict.fromkeys((self.out / name).resolve() for name in names)]

    def originals(self, copy: Copy) -> list[Path]:
        return [path for path in self.places(copy) if path.is_file()]

    def path(self, copy: Copy) -> Path:
        return self.copies / copy.sha256

    def keep_result(self, result: Result) -> str:
        return write_by_content(self.results, result.whole_json().encode())

    def result(self, graded: Graded) -> Result:
        return Result.model_validate_json((self.results / graded.result).read_bytes())

    def drop_unused(self, record: ClassRecord) -> None:
        """A class keeps the files of earlier attempts too."""
        named = set(re.findall("[0-9a-f]{64}", record.model_dump_json()))
        for folder in [self.results] if record.is_class else [self.results, self.copies]:
            for path in list(folder.rglob("*")):
                if path.is_file() and path.name not in named:
                    path.unlink()

    def keep_rubric(self, rubric: Rubric) -> Copy:
        return self.keep(rubric.model_dump_json().encode())

    def rubric(self, settings: Settings) -> Rubric:
        """As it was when the class was last graded."""
        copy = settings.rubric
        if copy.from_out:
            original = (self.originals(copy) or self.places(copy))[0]
        else:
            original = BUILT_IN / (copy.source or DEFAULT)
        return Rubric.from_copy(self.path(copy).read_bytes(), original)
