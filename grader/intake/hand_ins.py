"""Sorts the files that were named into one hand-in a student, accounting for every file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.errors import UsageError
from grader.files import printable
from grader.intake.entries import (
    OTHER_WORK,
    Entry,
    Unreadable,
    file_entry,
    folder_entries,
    zip_entries,
)
from grader.intake.naming import GRADESCOPE_METADATA, Student, Upload, read_names

DRAFT_WORDS = "draft|old|copy|untitled|scratch|template|backup|starter|tmp|temp|wip"
# What people call their own files. What is left of a name without these may be a person's.
FILE_WORDS = re.compile(
    rf"({DRAFT_WORDS}|final|fixed|new|step|part|task|assignment|homework|hw|lab|notebooks?|model|main|"
    r"solution|test|notes|experiments?|extra|helpers?|utils?|src|code|my|of|\bv|_v)[-_ ]?\d*|"
    r"\(\d+\)|-\d$"
)
RESERVED_IDS = ("index.html", "grades.csv", "inputs.csv", "gradebook.csv", "overrides.csv")
MAX_NESTING = 4


@dataclass(frozen=True)
class HandIn:
    id: str
    label: str
    entries: tuple[Entry, ...]
    students: tuple[Student, ...] = ()
    late: bool = False
    superseded: tuple[str, ...] = ()
    beside: Path | None = None  # where a notebook that was named alone may find its modules


@dataclass
class Intake:
    hand_ins: list[HandIn] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # no one's work: a README, a receipt


def collect(paths: list[Path], upload_limit: int, out: Path | None = None) -> Intake:
    sorter = _Sorter(upload_limit)
    named = []
    for path in dict.fromkeys(paths):
        if path.is_dir():
            sorter.sort(list(folder_entries(path, out and out.resolve())))
        elif not path.exists():
            raise UsageError(f"There is no file or folder {path}.")
        elif (entry := file_entry(path)).is_zip and (members := sorter.class_in(path, people=2)):
            sorter.sort(members)
        else:
            named.append(entry)
    uploads = read_names([entry.name for entry in named]) if len(named) > 1 else {}
    sorter.add_uploads((uploads[each.name], [each]) for each in named if each.name in uploads)
    for entry in named:
        if entry.name not in uploads:
            beside = paths[0].parent if len(paths) == 1 and not entry.is_zip else None
            sorter.intake.hand_ins.append(HandIn(entry.stem, entry.label, (entry,), beside=beside))
    hand_ins = [*sorter.intake.hand_ins, *map(sorter.latest, sorter.uploads.values())]
    if not hand_ins:
        raise UsageError(f"There is nothing to grade in {', '.join(map(str, paths))}.")
    return Intake(_with_unique_ids(hand_ins), sorter.intake.ignored)


class _Sorter:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.intake = Intake()
        self.uploads: dict[str, list[tuple[Upload, list[Entry]]]] = defaultdict(list)

    def sort(self, entries: list[Entry], depth: int = 0) -> None:
        """Sort the contents of a folder that holds the work of several people."""
        children = _children(entries)
        metadata = children.pop(GRADESCOPE_METADATA, None)
        uploads = read_names(list(children), metadata[0].read(self.limit) if metadata else None)
        self.add_uploads((upload, children.pop(name)) for name, upload in uploads.items())
        loose = []
        for name, members in children.items():
            first = members[0]
            if len(first.parts) > 1:
                inside = _stepped_in(members)
                if self._is_class(inside, people=2):
                    self.sort(inside, depth)
                elif any(map(self._is_work, inside)):
                    label = first.label.replace("\\", "/").rsplit("/", len(first.parts) - 1)[0]
                    self.intake.hand_ins.append(HandIn(name, label, tuple(inside)))
                else:
                    self.intake.ignored += [each.label for each in members]
            elif first.is_zip and depth < MAX_NESTING and (inner := self.class_in(first, people=4)):
                self.sort(inner, depth + 1)
            elif self._is_work(first) and not (uploads and name == "index.html"):
                loose += members
            else:
                self.intake.ignored += [each.label for each in members]
        self.intake.hand_ins += self._loose_files(loose)

    def class_in(self, archive: Path | Entry, people: int) -> list[Entry]:
        """The members of a zip that holds a class, and nothing for one that is a hand-in."""
        try:
            members = zip_entries(archive, self.limit)
        except Unreadable:
            return []  # said when it is read as a hand-in
        return members if self._is_class(members, people) else []

    def add_uploads(self, uploads: Iterable[tuple[Upload, list[Entry]]]) -> None:
        for upload, members in uploads:
            if len(members[0].parts) > 1:
                members = _stepped_in(members)
            elif upload.original:
                members = [each.at(upload.original) for each in members]
            self.uploads[
                upload.students[0].ids[0] if upload.students[0].ids else upload.owner
            ].append((upload, members))

    def latest(self, uploads: list[tuple[Upload, list[Entry]]]) -> HandIn:
        """One student's last attempt."""
        newest, _ = max(uploads, key=lambda each: self._rank(*each))
        kept: dict[tuple[str, ...], Entry] = {}
        for upload, members in sorted(uploads, key=lambda each: each[0].attempt):
            for entry in members:
                # On Canvas, a helper module has a number of its own.
                helper = upload.each_file_numbered and not (
                    entry.is_zip or entry.is_notebook(self.limit)
                )
                if not upload.receipt and (upload.attempt == newest.attempt or helper):
                    kept[entry.parts] = entry
        labels = {entry.label for entry in kept.values()}
        self.intake.ignored += [
            members[0].label for upload, members in uploads if upload.receipt and labels
        ]
        others = [
            entry.label
            for upload, members in uploads
            for entry in members
            if entry.label not in labels and not upload.receipt
        ]
        label = min(labels, default=uploads[0][1][0].label)
        return HandIn(
            newest.owner, label, tuple(kept.values()), newest.students, newest.late, tuple(others)
        )

    def _rank(self, upload: Upload, members: list[Entry]) -> tuple[bool, bool, float]:
        if not upload.each_file_numbered:
            return not upload.receipt, True, upload.attempt
        is_work = members[0].is_zip or members[0].is_notebook(self.limit)
        return (
            is_work,
            not re.search("scratch|template|starter", upload.original, re.I),
            upload.attempt,
        )

    def _is_work(self, entry: Entry) -> bool:
        return entry.suffix in (".zip", ".py", *OTHER_WORK) or entry.is_notebook(self.limit)

    def _is_class(self, entries: list[Entry], people: int) -> bool:
        """Whether a folder holds several people's work, judging by what it is called."""
        children = _children(entries)
        if GRADESCOPE_METADATA in children or read_names(list(children)):
            return True
        if len(children) == 1 and len(entries[0].parts) > 1:
            return self._is_class(_stepped_in(entries), people)
        names = [
            members[0].stem if len(members[0].parts) == 1 else name
            for name, members in children.items()
            if any(each.is_zip or each.is_notebook(self.limit) for each in members)
        ]
        if len(names) == 1 and len(children) == 1 and entries[0].is_zip:
            return bool(
                entries[0].label.count(".zip") < MAX_NESTING and self.class_in(entries[0], people)
            )
        left = {re.sub(r"[\W_]", "", FILE_WORDS.sub("", name.lower())) for name in names}
        return len(left - {""}) >= people or len(names) > 10

    def _loose_files(self, entries: list[Entry]) -> Iterator[HandIn]:
        """Each is a hand-in, except what only goes with a notebook: its export or its printout."""
        notebooks = [entry for entry in entries if entry.is_notebook(self.limit)]
        companions: dict[str, list[Entry]] = {entry.stem: [] for entry in notebooks}
        alone = []
        for entry in entries:
            if entry.suffix in (".py", *OTHER_WORK) and entry.stem in companions:
                companions[entry.stem].append(entry)
            elif (
                entry.suffix == ".py" and len(notebooks) == 1 and self._imports(notebooks[0], entry)
            ):
                companions[notebooks[0].stem].append(entry)
            else:
                alone.append(entry)
        for entry in alone:
            extra = companions.pop(entry.stem, []) if not entry.is_zip else []
            yield HandIn(entry.stem, entry.label, (entry, *extra))

    def _imports(self, notebook: Entry, module: Entry) -> bool:
        try:
            source = notebook.read(self.limit)
        except Unreadable:
            return False
        return bool(
            re.search(
                rb"(import|from) %s\b" % re.escape(module.stem.encode(errors="replace")), source
            )
        )


def _children(entries: list[Entry]) -> dict[str, list[Entry]]:
    children = defaultdict(list)
    for entry in entries:
        children[entry.parts[0]].append(entry)
    return children


def _stepped_in(members: list[Entry]) -> list[Entry]:
    return [entry.at(*entry.parts[1:]) for entry in members if len(entry.parts) > 1]


def _with_unique_ids(hand_ins: list[HandIn]) -> list[HandIn]:
    """Ids that are safe as folder names, and differ even where the disk ignores case."""
    clashes = Counter(each.id.casefold() for each in hand_ins)
    taken = set(RESERVED_IDS)
    unique = []
    for hand_in in sorted(hand_ins, key=lambda each: (each.id.casefold(), each.label)):
        wanted = hand_in.id
        if clashes[wanted.casefold()] > 1 and (parent := Path(hand_in.label).parent.stem):
            wanted = f"{parent}-{wanted}"
        safe = re.sub(r'[<>:"/\\|?*\t\n]|^\.', "_", printable(wanted)).rstrip(". ")
        id_ = safe = safe.encode()[:200].decode(errors="ignore") or "submission"
        copies = 1
        while id_.casefold() in taken:
            copies += 1
            id_ = f"{safe}-{copies}"
        taken.add(id_.casefold())
        unique.append(replace(hand_in, id=id_))
    return unique
