"""Files that lie side by side, with no folder or platform to say whose they are."""

from collections.abc import Iterator
from pathlib import Path

from grader.intake.entries import OTHER_WORK, Entry, file_entry
from grader.intake.hand_in import NEIGHBOURS_LEFT_OUT, HandIn, plain
from grader.intake.neighbours import used_by
from grader.intake.scripts import is_export


def lone_file(path: Path, neighbours: bool, limit: int) -> HandIn:
    entry = file_entry(path)
    beside = [*path.parent.glob("*.py"), *path.parent.glob("*.ipynb")]
    others = [file_entry(each) for each in beside if each != path and not each.is_symlink()]
    used = [] if entry.is_zip else modules_of(entry, others, limit)
    hand_in = plain(entry.stem, entry.label, entry, *(used if neighbours else ()))
    hand_in = hand_in.replace(named_alone=True)
    return hand_in.doubted(NEIGHBOURS_LEFT_OUT) if used and not neighbours else hand_in


def modules_of(notebook: Entry, beside: list[Entry], limit: int) -> list[Entry]:
    return [
        each
        for each in used_by(notebook, beside, limit)
        if each.stem != notebook.stem and not (each.suffix == ".py" and is_export(each.peek(limit)))
    ]


def loose_files(entries: list[Entry], neighbours: bool, limit: int) -> Iterator[HandIn]:
    """Each is a hand-in, except what only goes with a notebook: its export or its printout."""
    notebooks = [entry for entry in entries if entry.is_notebook(limit)]
    companions: dict[str, list[Entry]] = {entry.stem: [] for entry in notebooks}
    used = modules_of(notebooks[0], entries, limit) if len(notebooks) == 1 else []
    alone = []
    for entry in entries:
        if entry.suffix in (".py", *OTHER_WORK) and entry.stem in companions:
            companions[entry.stem].append(entry)
        elif neighbours and entry in used:
            companions[notebooks[0].stem].append(entry)
        else:
            alone.append(entry)
    for entry in alone:
        hand_in = plain(entry.stem, entry.label, entry, *companions.pop(entry.stem, []))
        left_out = used and not neighbours and entry is notebooks[0]
        yield hand_in.doubted(NEIGHBOURS_LEFT_OUT) if left_out else hand_in
