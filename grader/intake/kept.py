"""Hand-ins as an output folder keeps them, and how a later command's are merged with them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from grader.errors import GraderError
from grader.files import printable, sha256, write_by_content
from grader.intake.attempts import can_be_graded
from grader.intake.entries import PRINTOUTS, Entry, Unreadable
from grader.intake.hand_in import REPLACED_BY_NAME, HandIn, Particulars
from grader.records.base import Record
from grader.records.result import Student
from grader.rubric.schema import Limits


class KeptFile(Record):
    parts: tuple[str, ...]
    label: str
    size: int
    sha256: str = Field(default="", pattern="^([0-9a-f]{64})?$")  # the copy's name
    folder: str = Field(default="", pattern=r"^[^/\\]*$")  # the copy's: its owner's id at the time
    fault: str = ""  # why there is no copy


class Kept(Particulars):
    files: tuple[KeptFile, ...] = ()
    has_work: bool = True  # and not only a printout or data
    former: tuple[str, ...] = ()  # the digests of the attempts that it replaced

    @property
    def digest(self) -> str:
        """Of its files' contents, whatever they are called and wherever they came from."""
        return sha256(" ".join(_contents(self.files)))

    @property
    def work_digest(self) -> str:
        """Without its printouts: one that is sent afterwards makes no new attempt."""
        files = [each for each in self.files if not each.parts[-1].lower().endswith(PRINTOUTS)]
        return sha256(ascii((_contents(files or self.files),)))[:16]

    def lies_with(self, other: "Kept") -> bool:
        if self.place and other.place:
            return self.place.is_same(other.place)
        return self.label == other.label


@dataclass
class Merged:
    """The whole class, and by id what became of each new hand-in."""

    hand_ins: list[Kept] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)  # than what was there, which stays


def keep(hand_in: HandIn, folder: Path, limits: Limits) -> Kept:
    """Copy its files under its id, the work first, as far as a run could use them."""
    work = {entry for entry in hand_in.entries if can_be_graded(entry, limits.upload)}
    entries = [entry for entry in hand_in.entries if not entry.is_output]
    room: int = max(limits.upload, limits.unpacked)
    files = {}
    for entry in sorted(entries, key=lambda each: (each not in work, each.size)):
        copy = fault = ""
        try:
            content = entry.read(room)
        except Unreadable as refusal:
            fault = refusal.facts.get("detail", "it was too large to keep")
        else:
            room -= entry.size
            copy = write_by_content(folder / printable(hand_in.id), content)
        files[entry] = KeptFile(
            parts=tuple(map(printable, entry.parts)),
            label=printable(entry.label),
            size=entry.size,
            sha256=copy,
            folder=printable(hand_in.id),
            fault=printable(fault),
        )
    # Under the student's own name, and not a platform's, a plain script is the work itself.
    is_script = not hand_in.platform and any(entry.suffix == ".py" for entry in entries)
    return Kept(
        files=tuple(files[entry] for entry in entries),
        has_work=bool(work) or is_script,
        **{name: _storable(getattr(hand_in, name)) for name in Particulars.model_fields},
    )


def restore(kept: Kept, folder: Path) -> HandIn:
    entries = tuple(
        Entry(each.parts, each.label, each.size, partial(_read, each, folder))
        for each in kept.files
    )
    return HandIn(
        entries=entries, **{name: getattr(kept, name) for name in Particulars.model_fields}
    )


def merge(old: Sequence[Kept], new: Sequence[Kept]) -> Merged:
    merged, by_id = Merged(), {each.id: each for each in old}
    for each in new:
        before = by_id.get(each.id)
        if before is None:
            fate, after = merged.added, each
        elif not before.files:  # only its result was kept, and the names of earlier attempts
            is_older = {file.label for file in each.files} <= set(before.superseded)
            fate, after = (merged.older, before) if is_older else (merged.replaced, each)
        elif _is_older(each, before):
            fate, after = merged.older, _with_history(before, each)
        else:
            after = _successor(before, each)
            fate = merged.unchanged if after.digest == before.digest else merged.replaced
        fate.append(each.id)
        by_id[each.id] = after
    merged.hand_ins = sorted(by_id.values(), key=lambda each: each.id.casefold())
    return merged


def _contents(files: Sequence[KeptFile]) -> list[str]:
    return sorted(each.sha256 or str(each.size) for each in files)


def _is_older(new: Kept, old: Kept) -> bool:
    if new.attempt != old.attempt and (new.has_work or new.attempt < old.attempt):
        return new.attempt < old.attempt and (old.has_work or not new.has_work)
    # Nothing numbers the attempts: this is the first download again, after a later one.
    return not new.named_alone and not new.lies_with(old) and new.digest in old.former


def _successor(old: Kept, new: Kept) -> Kept:
    if old.has_work and not new.has_work and not new.lies_with(old):
        # A printout or data that is sent afterwards goes with the notebook.
        files = {each.parts: each for each in (*old.files, *new.files)}
        return old.replace(files=tuple(files.values()))
    if new.platform == "blackboard" and all(each.name in each.ids for each in new.students):
        new = new.replace(students=old.students)  # a download of one shows less of the username
    if new.digest == old.digest:
        if new.attempt == old.attempt and REPLACED_BY_NAME in old.doubts:
            new = new.doubted(REPLACED_BY_NAME)
        superseded = _without(old.superseded + new.superseded, new)
        return new.replace(former=old.former, superseded=superseded)
    if not (new.platform or new.lies_with(old)):
        new = new.doubted(REPLACED_BY_NAME)
    return _with_history(new, old)


def _with_history(current: Kept, other: Kept) -> Kept:
    labels = (*other.superseded, *(each.label for each in other.files), *current.superseded)
    former = dict.fromkeys((*current.former, *other.former, other.digest))
    former.pop(current.digest, None)
    return current.replace(superseded=_without(labels, current), former=tuple(former))


def _without(labels: tuple[str, ...], current: Kept) -> tuple[str, ...]:
    own = {each.label for each in current.files}
    return tuple(label for label in dict.fromkeys(labels) if label not in own)


def _read(file: KeptFile, folder: Path) -> bytes:
    if not file.sha256:
        raise OSError(file.fault)
    with suppress(OSError):
        content = (folder / file.folder / file.sha256).read_bytes()
        if sha256(content) == file.sha256:
            return content
    raise GraderError(
        f"The output folder's copy of {file.parts[-1]} is gone or damaged. Name the hand-in again."
    )


def _storable(value: Any) -> Any:
    """A name that is no UTF-8 comes from the disk with characters that JSON cannot hold."""
    if isinstance(value, Student):
        return Student(name=printable(value.name), ids=_storable(value.ids))
    if isinstance(value, tuple):
        return tuple(map(_storable, value))
    return printable(value) if isinstance(value, str) else value
