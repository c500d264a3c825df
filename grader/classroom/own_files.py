"""Tells the files that we wrote in an output folder from the user's, which are never replaced."""

import json
import shutil
from collections.abc import Callable, Set
from contextlib import suppress
from itertools import count
from pathlib import Path

from grader.classroom.record import Store
from grader.files import sha256, write_atomically
from grader.records.result import Result
from grader.report.phrases import listed

EARLIER = "earlier"
REPORTS = ("report.html", "result.json")


class ClassFiles:
    """Use it under `Store.class_files`."""

    def __init__(self, store: Store) -> None:
        self._out, self._file = store.out, store.folder / "written.json"
        self.written: dict[str, list[str]] = (
            json.loads(self._file.read_bytes()) if self._file.is_file() else {}
        )

    def write(self, name: str, content: str | bytes) -> list[str]:
        """A note, if somebody's edits had to be moved out of the way."""
        path, notes = self._out / name, []
        old = sha256(path.read_bytes()) if path.is_file() else ""
        new = sha256(content)
        if old and old != new and old not in self.written.get(name, ()):
            notes.append(f"The {name} that was there is now {set_aside(path, self._out)}.")
            old = ""
        # Both are ours, wherever a kill comes between the two writes.
        self.written[name] = [new, old] if old not in ("", new) else [new]
        write_atomically(self._file, json.dumps(self.written))
        write_atomically(path, content)
        return notes


def set_aside(path: Path, out: Path, copy: bool = False) -> Path:
    """Move a file of the output folder into `earlier/`, under a name that is free."""
    wanted = out / EARLIER / path.relative_to(out)
    numbered = (wanted.with_stem(f"{path.stem}-{number}") for number in count(2))
    target = next(each for each in numbered if not each.exists()) if wanted.exists() else wanted
    target.parent.mkdir(parents=True, exist_ok=True)
    if copy:
        shutil.copy2(path, target)
    else:
        path.rename(target)
    return target


def set_strays_aside(out: Path, ids: Set[str]) -> list[str]:
    """Reports that are not this class's must not lie among those that are."""
    # By the folder and not its name, which some disks keep in another case or form.
    own = {(out / id_).stat().st_ino for id_ in ids if (out / id_).exists()}
    folders = [each for each in sorted(out.iterdir()) if each.is_dir() and each.name not in ids]
    strays = [each for each in folders if each.stat().st_ino not in own and our_result(each)]
    for stray in strays:
        _clear(stray, lambda path: set_aside(path, out))
    names = listed(each.name for each in strays)
    return [f"Not in this class, so moved to {out / EARLIER}: {names}"] if strays else []


def remove_report(folder: Path) -> None:
    if our_result(folder):
        _clear(folder, Path.unlink)


def _clear(folder: Path, dispose: Callable[[Path], object]) -> None:
    for path in _reports_in(folder):
        dispose(path)
    with suppress(OSError):  # somebody has put more in it
        folder.rmdir()


def _reports_in(folder: Path) -> list[Path]:
    return [folder / name for name in REPORTS if (folder / name).exists()]


def our_result(folder: Path) -> Result | None:
    """The result in a student's folder, if it is one that `grade` wrote there."""
    with suppress(OSError, ValueError):
        return Result.model_validate_json((folder / "result.json").read_bytes())
    return None


def foreign_reports(folder: Path) -> list[Path]:
    """What is in the way of a student's report, and is not ours."""
    if folder.is_file():
        return [folder]
    return [] if our_result(folder) else _reports_in(folder)
