"""Folders and zip files as flat lists of files that are read on demand. Nothing is unpacked."""

import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from grader.errors import GraderError
from grader.files import one_line

MAX_MEMBERS = 100_000
MAX_DEPTH = 40
MAX_NESTING = 4  # zips within zips
LONGEST_NAME = 255  # as on most disks; a zip allows 65,535
# What `grade` writes, by its path in the output folder.
OUTPUT = re.compile(
    r"[^/]+/(report\.html|result\.json)|index\.html|feedback\.zip|(grades|inputs|gradebook)\.csv"
)
LITTER = re.compile(
    r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|venv|node_modules|.*\.egg-info", re.I
)
NOTEBOOK_SUFFIX = re.compile(r"(\.ipynb( ?\(\d+\))?)+(\.txt|\.json)?$", re.I)
PRINTOUTS = (".pdf", ".html", ".htm", ".doc", ".docx")
OTHER_ARCHIVES = (".rar", ".7z", ".gz", ".tgz", ".tar")
OTHER_WORK = (*PRINTOUTS, *OTHER_ARCHIVES, ".r", ".rmd", ".url", ".webloc")


class Unreadable(Exception):
    """Why a submission cannot be graded: a key of the rubric's messages, and its facts."""

    def __init__(self, message: str, **facts: str) -> None:
        super().__init__(message)
        self.message, self.facts = message, facts


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]  # its path within the folder or hand-in at hand
    label: str  # its whole path, as the instructor knows it
    size: int
    load: Callable[[], bytes]
    is_output: bool = False  # of an earlier `grade`, and so no one's work

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def path(self) -> str:
        """As a result shows it."""
        return one_line("/".join(self.parts))

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1].lower().strip()

    @property
    def stem(self) -> str:
        bare = NOTEBOOK_SUFFIX.sub("", self.name.strip())
        return bare if bare != self.name.strip() else os.path.splitext(self.name)[0]

    @property
    def is_zip(self) -> bool:
        return self.suffix == ".zip"

    def is_notebook(self, limit: int) -> bool:
        if NOTEBOOK_SUFFIX.search(self.name.strip()):
            return True
        if self.suffix not in (".json", ".txt", ""):
            return False
        data = self.peek(limit).replace(b"\0", b"")
        start = rb'\W{0,8}\{\s*"(cells|nbformat\w*|worksheets|metadata)"'
        return bool(re.match(start, data[:200])) and b'"cells"' in data  # else it is data

    def read(self, limit: int) -> bytes:
        if self.size > limit:
            raise Unreadable("too_large", file=self.name, limit=megabytes(limit))
        try:
            return self.load()
        except GraderError:
            raise
        except Exception as error:  # zipfile raises nearly anything on a damaged archive
            raise Unreadable("damaged", file=self.name, detail=str(error)[:200]) from None

    def peek(self, limit: int) -> bytes:
        """Nothing if it cannot be read. That is said when it is opened as a hand-in."""
        try:
            return self.read(limit)
        except Unreadable:
            return b""

    def at(self, *parts: str) -> "Entry":
        return Entry(parts, self.label, self.size, self.load, self.is_output)


def megabytes(size: int) -> str:
    return f"{size / 1e9:g} GB" if size >= 1e9 else f"{size / 1e6:.4g} MB"


def file_entry(path: Path, parts: tuple[str, ...] = ()) -> Entry:
    parts = _normal(parts or (path.name,))
    if not path.is_file():
        return Entry(parts, str(path), 0, partial(_refuse, "it is not a regular file"))
    return Entry(parts, str(path), path.stat().st_size, path.read_bytes)


def folder_entries(folder: Path, skipped: Path | None = None, own: bool = False) -> Iterator[Entry]:
    """`own` says that the folder itself is a student's, not only the folders in it."""
    outputs = set()
    for root, folders, names in os.walk(folder):
        here = Path(root)
        if ".cache" in folders and (here / ".cache" / "CACHEDIR.TAG").exists():
            outputs.add(here)
        folders[:] = sorted(
            name for name in folders if not LITTER.fullmatch(name) and _real(here / name) != skipped
        )
        if here == folder and not own:  # the instructor's links, which os.walk does not follow
            for name in [name for name in folders if (here / name).is_symlink()]:
                inside = folder_entries(here / name, skipped, own=True)
                yield from (each.at(*_normal((name,)), *each.parts) for each in inside)
        if len(here.parts) - len(folder.parts) >= MAX_DEPTH:
            folders.clear()
        for name in sorted(names):
            path = here / name
            if LITTER.fullmatch(name):
                continue
            entry = file_entry(path, path.relative_to(folder).parts)
            if any(
                out in outputs and OUTPUT.fullmatch(path.relative_to(out).as_posix())
                for out in (here, here.parent)
            ):
                entry = replace(entry, is_output=True)
            # In a student's own folder, such as a cloned repository, a link could name any file.
            is_students_link = (own or here != folder) and path.is_symlink()
            if is_students_link and not _real(path).is_relative_to(_real(here)):
                refuse = partial(_refuse, "it is a link to another place")
                entry = replace(entry, size=0, load=refuse)
            yield entry


def zip_entries(source: Path | Entry, limit: int) -> list[Entry]:
    label = str(source) if isinstance(source, Path) else source.label
    file = source if isinstance(source, Path) else io.BytesIO(source.read(limit))
    try:
        archive = zipfile.ZipFile(file)
    except Exception as error:
        raise Unreadable("damaged", file=source.name, detail=str(error)[:200]) from None
    if len(archive.infolist()) > MAX_MEMBERS:
        raise Unreadable("too_large", file=source.name, limit=f"{MAX_MEMBERS:,} files")
    entries = []
    for info in archive.infolist():
        path = _member_name(info)
        parts = tuple(_short(part) for part in re.split(r"[/\\]", path) if part not in ("", "."))
        is_link = stat.S_ISLNK(info.external_attr >> 16)
        # `..` counts as litter, so no member climbs out.
        is_litter = any(map(LITTER.fullmatch, parts))
        if 0 < len(parts) <= MAX_DEPTH and not (path.endswith(("/", "\\")) or is_link or is_litter):
            load = partial(_read_member, archive, info)
            entries.append(Entry(_normal(parts), "/".join((label, *parts)), info.file_size, load))
    return sorted(entries, key=lambda entry: entry.parts)


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    # zipfile expands the other methods without a bound.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        _refuse("it is not compressed in the usual way (deflate)")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)  # bounded, whatever the header claims


def _member_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    try:
        return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _short(name: str) -> str:
    """Its start says whose it is, and its end what it is."""
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[:160]}~{zlib.crc32(ascii(name).encode()):08x}~{name[-40:]}"


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a link that loops


def _normal(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part) for part in parts)


def _refuse(reason: str) -> bytes:
    raise OSError(reason)
