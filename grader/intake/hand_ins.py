"""Sorts the files that were named into one hand-in a student, accounting for every file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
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
from grader.intake.naming import (
    GRADESCOPE_METADATA,
    Upload,
    personal_parts,
    read_names,
    without_version,
)
from grader.intake.scripts import is_export
from grader.records.result import Student

RESERVED_IDS = ("index.html", "grades.csv", "inputs.csv", "gradebook.csv", "overrides.csv")
MAX_NESTING = 4
MOST_NOTEBOOKS = 10  # of one student; a folder with more holds a class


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


@dataclass(frozen=True, eq=False)
class _File:
    """A file of a bulk download, under the name that its student gave it."""

    upload: Upload
    entry: Entry
    download: int  # which folder or zip it came in


def collect(paths: list[Path], upload_limit: int, out: Path | None = None) -> Intake:
    sorter = _Sorter(upload_limit)
    named = []
    for path in dict.fromkeys(paths):
        if path.is_dir():
            sorter.sort(list(folder_entries(path, out and out.resolve())))
        elif not path.exists():
            raise UsageError(f"There is no file or folder {path}.")
        elif (entry := file_entry(path)).is_zip and sorter.is_class(
            members := sorter.members(path), depth=1, alone=len(paths) == 1 or _is_batch(entry)
        ):
            sorter.sort(members, depth=1)
        else:
            named.append(entry)
    children = _children(named)
    if len(children) > 1:
        sorter.take_uploads(children)
    for entry in named:
        if entry.name in children:
            beside = paths[0].parent if len(paths) == 1 and not entry.is_zip else None
            sorter.intake.hand_ins.append(HandIn(entry.stem, entry.label, (entry,), beside=beside))
    hand_ins = [*sorter.intake.hand_ins, *map(sorter.latest, sorter.uploads.values())]
    if not hand_ins:
        raise UsageError(f"There is nothing to grade in {', '.join(map(str, paths))}.")
    return Intake(_with_unique_ids(hand_ins), sorter.intake.ignored)


class _Sorter:
    """Where it is in doubt, it keeps files apart: two grades for one student can be seen."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.intake = Intake()
        self.uploads: dict[object, list[_File]] = defaultdict(list)
        self._downloads = 0

    def sort(self, entries: list[Entry], depth: int = 0) -> None:
        """Sort the contents of a folder that holds the work of several people."""
        children = _children(entries)
        from_platform = self.take_uploads(children)
        loose = []
        for name, members in children.items():
            first = members[0]
            inside, inner_depth = self._inside(members, depth)
            if self.is_class(inside, inner_depth, alone=_is_batch(first)):
                self.sort(inside, inner_depth)
            elif not any(map(self._is_work, members)) or (from_platform and name == "index.html"):
                self.intake.ignored += [each.label for each in members]
            elif len(first.parts) > 1:
                label = first.label.replace("\\", "/").rsplit("/", len(first.parts) - 1)[0]
                self.intake.hand_ins.append(HandIn(name, label, tuple(inside)))
            else:
                loose += members
        self.intake.hand_ins += self._loose_files(loose)

    def members(self, archive: Path | Entry) -> list[Entry]:
        try:
            return zip_entries(archive, self.limit)
        except Unreadable:
            return []  # said when it is read as a hand-in

    def take_uploads(self, children: dict[str, list[Entry]]) -> bool:
        """Take out what a platform has named, and say whether there was any."""
        uploads = self._uploads(children, alone=True)
        self.intake.ignored += [each.label for each in children.pop(GRADESCOPE_METADATA, ())]
        self._downloads += 1
        for name, upload in uploads.items():
            for entry in children.pop(name):
                own = entry.at(*entry.parts[1:] or [upload.original or name])
                key = upload.owner, upload.students, upload.scope
                self.uploads[key].append(_File(upload, own, self._downloads))
        return bool(uploads)

    def latest(self, files: list[_File]) -> HandIn:
        """One student's last attempt, with whatever they added to it afterwards."""
        # A receipt alone still shows that the student handed in something.
        sent = [each for each in files if not each.upload.receipt] or files
        self.intake.ignored += [each.entry.label for each in files if each not in sent]
        work = [each for each in sent if len(sent) == 1 or self._can_be_graded(each.entry)]
        newest = max(work or sent, key=lambda each: (each.upload.attempt, each.download))
        if newest.upload.each_file_numbered:
            # A download holds a student's files side by side. Only versions replace each other.
            last = {
                without_version(each.entry.name) if each in work else each.entry.parts: each
                for each in sorted(sent, key=lambda each: each.upload.attempt)
                if each.download == newest.download
            }
            current = list(last.values())
        else:
            current = [each for each in sent if each.upload.attempt >= newest.upload.attempt]
        kept: dict[tuple[str, ...], _File] = {}
        for each in sorted(current, key=lambda each: (-each.upload.attempt, -each.download)):
            rival = kept.setdefault(each.entry.parts, each)
            if (
                rival is not each
                and each in work
                and rival.entry.peek(self.limit) != each.entry.peek(self.limit)
            ):
                # Nothing says which is later, so they count as several notebooks, and are flagged.
                kept[f"copy {len(kept)}", *each.entry.parts] = each
        chosen = set(kept.values())
        return HandIn(
            newest.upload.owner,
            newest.entry.label,
            tuple(each.entry.at(*parts) for parts, each in kept.items()),
            newest.upload.students,
            newest.upload.late,
            tuple(each.entry.label for each in sent if each not in chosen),
        )

    def is_class(self, entries: list[Entry], depth: int, alone: bool = False) -> bool:
        """Whether a folder holds several people's work, judging by what it is called."""
        children = _children(entries)
        if GRADESCOPE_METADATA in children or self._uploads(children, alone):
            return True
        names = [
            members[0].stem if len(members[0].parts) == 1 else name
            for name, members in children.items()
            if any(each.is_zip or self._can_be_graded(each) for each in members)
        ]
        if len(personal_parts(names)) > 1 or len(names) > MOST_NOTEBOOKS:
            return True
        return any(
            self.is_class(*self._inside(members, depth), alone and len(children) == 1)
            for members in children.values()
            if len(members[0].parts) > 1 or members[0].is_zip
        )

    def _inside(self, members: list[Entry], depth: int) -> tuple[list[Entry], int]:
        """What a folder or a zip holds, and within how many zips that lies."""
        if len(members[0].parts) > 1:
            return [each.at(*each.parts[1:] or each.parts) for each in members], depth
        opens = len(members) == 1 and members[0].is_zip and depth < MAX_NESTING
        return self.members(members[0]) if opens else [], depth + 1

    def _uploads(self, children: dict[str, list[Entry]], alone: bool) -> dict[str, Upload]:
        return read_names(list(children), lambda name: children[name][0].peek(self.limit), alone)

    def _is_work(self, entry: Entry) -> bool:
        return entry.suffix in (".zip", ".py", *OTHER_WORK) or entry.is_notebook(self.limit)

    def _can_be_graded(self, entry: Entry) -> bool:
        """Unlike a printout, a helper module or a zip of data, which only go with a notebook."""
        if entry.is_zip:
            members = self.members(entry)
            return not members or any(
                each.suffix in (".zip", ".py") or each.is_notebook(self.limit) for each in members
            )
        return entry.is_notebook(self.limit) or (
            entry.suffix == ".py" and is_export(entry.peek(self.limit))
        )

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
        name = re.escape(module.stem.encode(errors="replace"))
        return bool(re.search(rb"(import|from) %s\b" % name, notebook.peek(self.limit)))


def _children(entries: list[Entry]) -> dict[str, list[Entry]]:
    children = defaultdict(list)
    for entry in entries:
        children[entry.parts[0]].append(entry)
    return children


def _is_batch(entry: Entry) -> bool:
    """Whether the folder or zip is named like a download, which may hold a single student."""
    return bool(re.search(r"submissions|(?<![a-z])late(?![a-z])", entry.parts[0].lower()))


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
