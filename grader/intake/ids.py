"""A submission's id: the name of its folder, which never changes once it is given."""

import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from grader.files import printable
from grader.intake.hand_in import SAME_NAME, HandIn
from grader.intake.naming import OnRoster

RESERVED_IDS = (
    *("index.html", "grades.csv", "inputs.csv", "gradebook.csv", "overrides.csv"),
    *("feedback.zip", "earlier"),
)


def with_ids(new: Sequence[HandIn], earlier: Sequence[HandIn], on_roster: OnRoster) -> list[HandIn]:
    """Whoever handed in before keeps their id, and nobody else gets it."""
    new = _with_personal_names(new, on_roster)
    known = _known(new, earlier, on_roster)
    newcomers = [each for at, each in enumerate(new) if at not in known]
    fresh = iter(unused_ids(newcomers, [old.id for old in earlier]))
    keys = {old.key for old in earlier} | {new[at].key for at in known}
    hand_ins = []
    for at, each in enumerate(new):
        if old := known.get(at):
            each = each.replace(id=old.id, is_personal=each.is_personal or old.is_personal)
        else:
            each = each.replace(id=next(fresh))
            each = each.doubted(SAME_NAME) if printable(each.key) in keys else each
        hand_ins.append(each)
    return hand_ins


def _with_personal_names(hand_ins: Sequence[HandIn], on_roster: OnRoster) -> list[HandIn]:
    """A name stands for a person on the roster, or among others' names in one folder or zip."""
    folders = [os.path.dirname(each.place.whole) if each.place else None for each in hand_ins]
    held = Counter(filter(None, folders))
    return [
        each.replace(is_personal=held[folder or ""] > 1 or on_roster(each.id))
        for each, folder in zip(hand_ins, folders, strict=True)
    ]


def _known(
    new: Sequence[HandIn], earlier: Sequence[HandIn], on_roster: OnRoster
) -> dict[int, HandIn]:
    """By its position, the earlier hand-in of which a new one is another attempt."""
    known: dict[int, HandIn] = {}

    def pair(
        sign: Callable[[HandIn], object],
        fits: Callable[[HandIn, HandIn], object] = lambda *_: True,
        among: Sequence[HandIn] = new,
    ) -> None:
        """Only where one earlier hand-in has the sign of one new one."""
        taken = {old.id for old in known.values()}
        olds, news = defaultdict(list), defaultdict(list)
        for old in earlier:
            if old.id not in taken:
                olds[sign(old)].append(old)
        for at, each in enumerate(among):
            if at not in known:
                news[sign(each)].append(at)
        for shared, (at, *rivals) in news.items():
            if shared and not rivals and len(olds[shared]) == 1 and fits(olds[shared][0], new[at]):
                known[at] = olds[shared][0]

    # `step1.ipynb` from another place may be anyone's, and all the more if others have one too.
    holders = Counter(name for old in earlier for name in {old.key, *_names_within(old)})

    def is_one_person(old: HandIn, each: HandIn) -> bool:
        is_personal = (old.is_personal or each.is_personal) and holders[old.key] == 1
        return bool(each.platform) or is_personal or on_roster(each.id)

    pair(lambda each: each.place and each.place.whole)
    pair(lambda each: each.place and each.place.from_out)
    pair(lambda each: printable(each.key), is_one_person)
    pair(lambda each: each.platform == "blackboard" and each.students[0].ids)  # a new title
    if not all(old.key for old in earlier):  # 0.1.1 kept only ids and the paths of files
        paths = {os.path.abspath(old.label) for old in earlier if not old.key}
        pair(lambda each: min(paths & _paths_of(each), default=""), lambda old, _: not old.key)
        alone = [each.replace(id=id_) for each, id_ in zip(new, unused_ids(new, ()), strict=True)]
        pair(lambda each: each.id, lambda old, _: not old.key, alone)
    return known


def _paths_of(hand_in: HandIn) -> set[str]:
    return {os.path.abspath(each.label) for each in hand_in.entries or [hand_in]}


def _names_within(hand_in: HandIn) -> set[str]:
    return {f"name:{entry.stem}" for entry in hand_in.entries}


def unused_ids(hand_ins: Sequence[HandIn], given: Sequence[str]) -> list[str]:
    """Ids that are safe as folder names, and differ even where the disk ignores case."""
    clashes = Counter(id_.casefold() for id_ in (*given, *(each.id for each in hand_ins)))
    taken = {*RESERVED_IDS, *map(str.casefold, given)}
    ids = []
    for hand_in in hand_ins:
        wanted = hand_in.id
        if clashes[wanted.casefold()] > 1 and (parent := Path(hand_in.label).parent.stem):
            wanted = f"{parent}-{wanted}"
        # A Python call in an ASCII locale can make no folder with an accent in its name.
        encoding = sys.getfilesystemencoding()
        wanted = printable(wanted).encode(encoding, "replace").decode(encoding)
        safe = re.sub(r'[<>:"/\\|?*\t\n]|^\.', "_", wanted)
        id_ = safe = safe.encode()[:200].decode(errors="ignore").rstrip(". ") or "submission"
        copies = 1
        while id_.casefold() in taken:
            copies += 1
            id_ = f"{safe}-{copies}"
        taken.add(id_.casefold())
        ids.append(id_)
    return ids
