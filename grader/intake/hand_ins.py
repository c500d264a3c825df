"""Sorts the files that were named into one hand-in a student, accounting for every file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.errors import UsageError
from grader.files import one_line
from grader.intake.entries import (
    folder_entries,
)
from grader.intake.hand_in import (
    KEPT_WHOLE,
    HandIn,
    plain,
)
from grader.intake.ids import stable_ids
from grader.intake.loose import lone_file
from grader.intake.naming import OnRoster, Platform, read_names
from grader.intake.sorter import Sorter

__all__ = ["HandIn", "Intake", "collect", "one_hand_in"]

LARGEST_NEIGHBOUR = 50_000_000


@dataclass
class Intake:
    hand_ins: list[HandIn] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # no one's work: a README, a receipt

    @property
    def notes(self) -> list[str]:
        """What was ambiguous, and about whom."""
        whose = defaultdict(list)
        for hand_in in self.hand_ins:
            for doubt in hand_in.doubts:
                whose[doubt].append(one_line(hand_in.id))
        return [
            f"{', '.join(ids[:5])}{', ...' * (len(ids) > 5)}: {doubt}."
            for doubt, ids in whose.items()
        ]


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
    own = {path: folder for path in paths if (folder := _own_folder(path, earlier, platforms))}
    rest, folders = [*dict.fromkeys(path for path in paths if path not in own)], {*own.values()}
    sorter = Sorter(upload_limit, on_roster, neighbours, platforms)
    hand_ins = sorter.sort_paths(rest, out, folders)
    if sorter.doubted_canvas and any(each.platform == "canvas" for each in hand_ins):
        sorter = Sorter(upload_limit, on_roster, neighbours, {*platforms, "canvas"})
        hand_ins = sorter.sort_paths(rest, out, folders)
    if not hand_ins:
        raise UsageError(f"There is nothing to grade in {', '.join(map(str, paths))}.")
    hand_ins.sort(key=lambda each: (each.id.casefold(), each.label))
    ids = stable_ids(hand_ins, earlier)
    return Intake(
        [replace(each, id=id_) for each, id_ in zip(hand_ins, ids, strict=True)], sorter.ignored
    )


def _own_folder(path: Path, earlier: Sequence[HandIn], platforms: set[Platform]) -> Path | None:
    """The student's folder that this is or lies in. Its notebook is no new student."""
    if not (earlier and path.exists()):
        return None
    for folder in filter(Path.is_dir, (path, *path.parents)):
        key = f"name:{folder.name}"
        known = [each for each in earlier if each.key == key and KEPT_WHOLE not in each.doubts]
        if any(Path(each.label).resolve() == folder.resolve() for each in known):
            return folder
        uploads = read_names([folder.name], lambda _: b"", lambda _: False, lambda _: False)
        if any(each.platform in platforms for each in uploads.values()):
            return folder
    return None


def one_hand_in(path: Path, neighbours: bool = False) -> HandIn:
    """A file or a folder that is known to be one student's, whatever it holds."""
    if not path.exists():
        raise UsageError(f"There is no file or folder {path}.")
    if path.is_dir():
        hand_in = plain(path.resolve().name, str(path), *folder_entries(path, own=True))
    else:
        hand_in = lone_file(path, neighbours, LARGEST_NEIGHBOUR)
    return replace(hand_in, id=stable_ids([hand_in], ())[0])
