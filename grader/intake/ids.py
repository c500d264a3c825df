"""A submission's id: the name of its folder, which never changes once it is given."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from grader.files import printable
from grader.intake.hand_in import HandIn

RESERVED_IDS = (
    *("index.html", "grades.csv", "inputs.csv", "gradebook.csv", "overrides.csv"),
    *("feedback.zip", "earlier"),
)


def stable_ids(new: Sequence[HandIn], earlier: Sequence[HandIn]) -> list[str]:
    """Whoever handed in before keeps their id, and nobody else gets it."""
    ids: dict[int, str] = {}

    def inherit(of_old: Callable[[HandIn], object], of_new: Callable[[int], object]) -> None:
        """Only where one earlier hand-in fits one new one."""
        given = set(ids.values())
        olds, news = defaultdict(list), defaultdict(list)
        for old in earlier:
            if old.id not in given:
                olds[of_old(old)].append(old.id)
        for at in range(len(new)):
            if at not in ids:
                news[of_new(at)].append(at)
        for sign, places in news.items():
            if sign and len(places) == len(olds[sign]) == 1:
                ids[places[0]] = olds[sign][0]

    keys, labels = [printable(each.key) for each in new], [printable(each.label) for each in new]
    inherit(
        lambda old: (printable(old.key), printable(old.label)), lambda at: (keys[at], labels[at])
    )
    inherit(lambda old: printable(old.key), keys.__getitem__)
    if not all(old.key for old in earlier):  # a folder from 0.1.1 has nothing but ids
        alone = unused_ids(new, ())
        inherit(lambda old: None if old.key else old.id, alone.__getitem__)
    rest = [at for at in range(len(new)) if at not in ids]
    fresh = unused_ids([new[at] for at in rest], [old.id for old in earlier])
    ids.update(zip(rest, fresh, strict=True))
    return [ids[at] for at in range(len(new))]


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
