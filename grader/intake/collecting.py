"""Sorts the files that were named into one hand-in a student, accounting for every file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from grader.errors import UsageError
from grader.intake.entries import folder_entries
from grader.intake.hand_in import KEPT_WHOLE, HandIn, plain
from grader.intake.ids import unused_ids, with_ids
from grader.intake.loose import lone_file
from grader.intake.naming import OnRoster, read_names
from grader.intake.places import Place
from grader.intake.sorter import Sorter

LARGEST_NEIGHBOUR = 50_000_000


@dataclass
class Intake:
    hand_ins: list[HandIn] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # no one's work: a README, a receipt


def collect(
    paths: list[Path],
    upload_limit: int,
    out: Path | None = None,
    *,
    on_roster: OnRoster = lambda _: False,
    earlier: Sequence[HandIn] = (),
    neighbours: bool = False,
) -> Intake:
    """`neighbours` lets a lone notebook use the files beside it, which may be anyone's."""
    platforms = {each.platform for each in earlier} - {""}
    out = out or Path(os.devnull)  # no folder of anyone's
    own = _own_folders(paths, earlier, out) if earlier else {}
    # The same file may be named twice, and in two ways.
    rest = [*{Place.of(path, out): path for path in paths if path not in own}.values()]
    folders = {*own.values()}
    sorter = Sorter(upload_limit, on_roster, neighbours, platforms)
    hand_ins = sorter.sort_paths(rest, out, folders)
    if sorter.doubted_canvas and any(each.platform == "canvas" for each in hand_ins):
        sorter = Sorter(upload_limit, on_roster, neighbours, {*platforms, "canvas"})
        hand_ins = sorter.sort_paths(rest, out, folders)
    if not hand_ins:
        raise UsageError(f"There is nothing to grade in {', '.join(map(str, paths))}.")
    hand_ins.sort(key=lambda each: (each.id.casefold(), each.label))
    placed = [
        each if each.platform else each.replace(place=Place.of(Path(each.label), out))
        for each in hand_ins
    ]
    return Intake(with_ids(placed, earlier, on_roster), sorter.ignored)


def _own_folders(paths: list[Path], earlier: Sequence[HandIn], out: Path) -> dict[Path, Path]:
    """The student's folder that each path is or lies in. Its notebook is no new student."""
    platforms = {each.platform for each in earlier}
    places = [each.place for each in earlier if each.place and KEPT_WHOLE not in each.doubts]
    wholes, nearby = {each.whole for each in places}, {each.from_out for each in places}

    @cache
    def is_students(folder: Path) -> bool:
        place = Place.of(folder, out)
        uploads = read_names([folder.name], lambda _: b"", lambda _: False, lambda _: False)
        is_named = any(each.platform in platforms for each in uploads.values())
        is_known = is_named or place.whole in wholes or place.from_out in nearby
        return is_known and folder.name not in ("", "..") and folder.is_dir()

    found = {}
    for path in filter(Path.exists, paths):
        # As it was typed, and then from the root, for one who stands inside the folder.
        whole = Path(os.path.abspath(path))
        above = (path, *path.parents, whole, *whole.parents)
        if folder := next(filter(is_students, above), None):
            found[path] = folder
    return found


def one_hand_in(path: Path, neighbours: bool = False) -> HandIn:
    """A file or a folder that is known to be one student's, whatever it holds."""
    if not path.exists():
        raise UsageError(f"There is no file or folder {path}.")
    if path.is_dir():
        hand_in = plain(path.resolve().name, str(path), *folder_entries(path, own=True))
    else:
        hand_in = lone_file(path, neighbours, LARGEST_NEIGHBOUR)
    return hand_in.replace(id=unused_ids([hand_in], ())[0])
