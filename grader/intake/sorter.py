"""Tells apart the students in folders and zips."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from grader.errors import UsageError
from grader.intake import metadata
from grader.intake.attempts import Sent, can_be_graded, last_attempt
from grader.intake.entries import (
    MAX_NESTING,
    OTHER_WORK,
    Entry,
    Unreadable,
    file_entry,
    folder_entries,
    zip_entries,
)
from grader.intake.hand_in import KEPT_WHOLE, SPLIT_BY_LAYOUT, HandIn, plain
from grader.intake.loose import lone_file, loose_files
from grader.intake.naming import OnRoster, Platform, Upload, read_names, without_version
from grader.intake.neighbours import used_by

MOST_NOTEBOOKS = 10  # side by side in one student's zip
CANVAS_WORK = re.compile(r"\.(ipynb|zip|py)|^(link|text)\.", re.I)
DOWNLOAD_NAME = re.compile(r".*submissions.*|late[\W_\d]*", re.I)


class Sorter:
    """People are told apart by a platform's names, its metadata or the roster, never by a guess."""

    def __init__(
        self, limit: int, on_roster: OnRoster, neighbours: bool, platforms: set[Platform]
    ) -> None:
        self.limit, self.on_roster, self.neighbours = limit, on_roster, neighbours
        self.platforms = platforms  # that this class is known to use
        self.ignored: list[str] = []
        self.doubted_canvas = False
        self._plain: list[HandIn] = []
        self._sent: dict[str, list[Sent]] = defaultdict(list)
        self._downloads = 0

    def sort_paths(self, paths: list[Path], out: Path, students: set[Path]) -> list[HandIn]:
        """`students` are further folders, each known to be one student's."""
        alone, files = len(paths) + len(students) == 1, []
        for folder in sorted(students):
            inside = list(folder_entries(folder, out.resolve(), own=True))
            named = [each.at(folder.name, *each.parts) for each in inside]
            if inside and not self._take_uploads(_children(named)):
                self._keep_whole(plain(folder.name, str(folder), *inside), inside)
        for path in paths:
            if path.is_dir():
                self._sort_folder(path, out.resolve())
            elif not path.exists():
                raise UsageError(f"There is no file or folder {path}.")
            elif not self._sort_zip(path, alone):
                files.append(path)
        self._sort_files(files, alone)
        return [*self._plain, *(self._latest(*each) for each in self._sent.items())]

    def _sort_files(self, files: list[Path], alone: bool) -> None:
        """Each that the command names is one student's, unless a platform has named it."""
        entries = list(map(file_entry, files))
        children = _children(entries)
        if len(children) > 1 or self.platforms:
            self._take_uploads(children)
        for path, entry in zip(files, entries, strict=True):
            if entry.name not in children:
                continue
            if alone:
                hand_in = lone_file(path, self.neighbours, self.limit)
            else:
                hand_in = plain(entry.stem, entry.label, entry)
            self._keep_whole(hand_in, self._members(path) if entry.is_zip else [])

    def _sort_folder(self, path: Path, out: Path) -> None:
        """One that the command names holds a class, unless the roster says whose it is."""
        if self.on_roster(path.name):
            inside = list(folder_entries(path, out, own=True))
            if inside and not self._is_class(path.name, inside, 0, alone=False):
                return self._keep_whole(plain(path.name, str(path), *inside), inside)
        return self._sort(list(folder_entries(path, out)))

    def _sort_zip(self, path: Path, alone: bool) -> bool:
        """Sort a zip that the command names, unless it is one student's."""
        entry = file_entry(path)
        if not entry.is_zip or not (members := self._members(path)):
            return False
        is_download = bool(DOWNLOAD_NAME.fullmatch(entry.stem)) and not self.on_roster(entry.stem)
        if self._is_class(entry.stem, members, 1, alone or is_download):
            self._sort(members, depth=1)
            return True
        members = _unwrapped(members)
        pieces = self._pieces(members)
        if is_download and pieces:
            self._sort(members, depth=1)
            return True
        in_folders = alone and _has_a_folder_each(members, pieces)
        if self.on_roster(entry.stem) or not (in_folders or len(pieces) > MOST_NOTEBOOKS):
            return False
        start = len(self._plain)
        self._sort(members, depth=1)
        if len(pieces) <= MOST_NOTEBOOKS:
            self._plain[start:] = [each.doubted(SPLIT_BY_LAYOUT) for each in self._plain[start:]]
        return True

    def _sort(self, entries: list[Entry], depth: int = 0) -> None:
        """Sort the contents of a folder that holds the work of several people."""
        children = _children(entries)
        from_platform = self._take_uploads(children)
        loose = []
        for name, members in children.items():
            first = members[0]
            inside, inner_depth = self._inside(members, depth)
            title = _title(members)
            alone = len(children) == 1 or bool(DOWNLOAD_NAME.fullmatch(title))
            if self._is_class(title, inside, inner_depth, alone):
                self._sort(inside, inner_depth)
            elif not any(map(self._is_work, members)) or (from_platform and name == "index.html"):
                self.ignored += [each.label for each in members]
            elif len(first.parts) > 1:
                label = first.label.replace("\\", "/").rsplit("/", len(first.parts) - 1)[0]
                self._keep_whole(plain(name, label, *inside), inside)
            elif first.is_zip and len(members) == 1:
                self._keep_whole(plain(title, first.label, first), inside)
            else:
                loose += members
        self._plain += loose_files(loose, self.neighbours, self.limit)

    def _keep_whole(self, hand_in: HandIn, inside: list[Entry]) -> None:
        notebooks = [each for each in inside if each.is_zip or each.suffix == ".ipynb"]
        if len(notebooks) > 1 and not self.on_roster(hand_in.id):
            helpers = used_by(max(notebooks, key=lambda each: each.size), notebooks, self.limit)
            works = {
                (each.parts[:-1], without_version(each.name))
                for each in notebooks
                if each not in helpers and can_be_graded(each, self.limit)
            }
            hand_in = hand_in.doubted(KEPT_WHOLE) if len(works) > 1 else hand_in
        self._plain.append(hand_in)

    def _is_class(self, title: str, entries: list[Entry], depth: int, alone: bool) -> bool:
        """Whether a platform or the roster shows that this is no one student's folder."""
        if not entries or all(each.is_output for each in entries):
            return False
        children = _children(entries)
        if metadata.FILE_NAME in children or self._uploads(children, alone):
            return True
        if self.on_roster(title):
            return False
        named = (members for members in children.values() if self.on_roster(_title(members)))
        people = self._pieces([entry for members in named for entry in members])
        # A split would part a lone notebook from its modules.
        has_modules = any(name.endswith(".py") for name in children)
        if len(people) > (1 if has_modules else 0):
            return True
        is_wrapper = alone and len(children) == 1
        return any(
            self._is_class(_title(members), *self._inside(members, depth), is_wrapper)
            for members in children.values()
            if len(members[0].parts) > 1 or members[0].is_zip
        )

    def _pieces(self, entries: list[Entry]) -> set[str]:
        """The names of the files and folders here that hold work."""
        return {
            _title(members)
            for members in _children(entries).values()
            if any(each.is_zip or can_be_graded(each, self.limit) for each in members)
        }

    def _uploads(self, children: dict[str, list[Entry]], alone: bool) -> dict[str, Upload]:
        def believed(found: dict[str, Upload]) -> bool:
            uploads = list(found.values())
            # No file of Canvas's has so low a number, but `lab_1_2_counts.ipynb` does.
            if any(0 < each.file_id < 100 and not each.late for each in uploads):
                return False
            sure = "canvas" in self.platforms or _is_canvas(uploads, alone, self.on_roster)
            self.doubted_canvas |= not sure
            return sure

        def read(name: str) -> bytes:
            return children[name][0].peek(self.limit)

        return read_names(list(children), read, self.on_roster, believed)

    def _take_uploads(self, children: dict[str, list[Entry]]) -> bool:
        """Take out what a platform has named, and say whether there was any."""
        uploads = self._uploads(children, alone=True)
        self.ignored += [each.label for each in children.pop(metadata.FILE_NAME, ())]
        self._downloads += 1
        for name, upload in uploads.items():
            sent = self._sent[f"{upload.platform}:{upload.who}"]
            for entry in children.pop(name):
                own = entry.at(*entry.parts[1:] or [upload.original or name])
                sent.append(Sent(upload, own, self._downloads))
        return bool(uploads)

    def _latest(self, key: str, files: list[Sent]) -> HandIn:
        # A receipt alone still shows that the student handed in something.
        sent = [each for each in files if not each.upload.receipt] or files
        self.ignored += [each.entry.label for each in files if each not in sent]
        newest, kept = last_attempt(sent, self.limit)
        upload, chosen = newest.upload, set(kept.values())
        file_ids = [(each.entry.name, each.upload.file_id) for each in kept.values()]
        return HandIn(
            id=upload.owner,
            label=newest.entry.label,
            entries=tuple(each.entry.at(*parts) for parts, each in kept.items()),
            students=upload.students,
            late=upload.late,
            superseded=tuple(each.entry.label for each in sent if each not in chosen),
            key=key,
            platform=upload.platform,
            assignment=upload.assignment or metadata.assignment_in(newest.entry.label),
            attempt=upload.attempt,
            time=upload.time,
            file_ids=tuple((name, id_) for name, id_ in file_ids if id_),
        )

    def _inside(self, members: list[Entry], depth: int) -> tuple[list[Entry], int]:
        """What a folder or a zip holds, and within how many zips that lies."""
        first = members[0]
        if len(first.parts) > 1:
            return [each.at(*each.parts[1:] or each.parts) for each in members], depth
        opens = len(members) == 1 and first.is_zip and not first.is_output and depth < MAX_NESTING
        return self._members(first) if opens else [], depth + 1

    def _members(self, archive: Path | Entry) -> list[Entry]:
        try:
            return zip_entries(archive, self.limit)
        except Unreadable:
            return []  # said when it is read as a hand-in

    def _is_work(self, entry: Entry) -> bool:
        return not entry.is_output and (
            entry.suffix in (".zip", ".py", *OTHER_WORK) or entry.is_notebook(self.limit)
        )


def _is_canvas(uploads: list[Upload], alone: bool, on_roster: OnRoster) -> bool:
    """Whether names of Canvas's shape are Canvas's."""
    if any(each.late or on_roster(each.who) for each in uploads):
        return True
    work = [each for each in uploads if CANVAS_WORK.search(each.original)]
    if not work:
        return False
    users, names = {each.who for each in work}, {each.students[0].name for each in work}
    if len(users) > 1:
        return alone or len(names) > 1 or names == {"anon"}
    # In `cs_1_501_ada` and `cs_1_502_bao`, the people are at the end.
    return alone and len({without_version(e.original) for e in work if ".ipynb" in e.original}) < 2


def _has_a_folder_each(members: list[Entry], pieces: set[str]) -> bool:
    """Whether the pieces are all zips, or mostly folders that hold a notebook of one name."""
    if {each.stem for each in members if each.is_zip and len(each.parts) == 1} >= pieces:
        return len(pieces) > 1
    held = {(each.parts[0], each.name) for each in members if each.suffix == ".ipynb"}
    most = max(Counter(name for _, name in held).values(), default=0)
    return most > max(1, len(pieces) / 2) and all(folder != name for folder, name in held)


def _children(entries: list[Entry]) -> dict[str, list[Entry]]:
    children = defaultdict(list)
    for entry in entries:
        children[entry.parts[0]].append(entry)
    return children


def _title(members: list[Entry]) -> str:
    """A folder's name, or a file's without its suffix."""
    return members[0].parts[0] if len(members[0].parts) > 1 else members[0].stem


def _unwrapped(entries: list[Entry]) -> list[Entry]:
    """Without the folders that hold everything else, as zipping a folder leaves them."""
    while len(_children(entries)) == 1 and all(len(each.parts) > 1 for each in entries):
        entries = [each.at(*each.parts[1:]) for each in entries]
    return entries
