"""All of a class's overrides files as one history. `grade` never writes to any of them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from grader.classroom.matching import id_key
from grader.classroom.overrides import HEADER, Decision, as_rows, read_decisions
from grader.classroom.own_files import set_aside
from grader.classroom.record import Settings, Store
from grader.classroom.roll import Roll
from grader.classroom.spreadsheet import BOM
from grader.files import decode, write_atomically

OVERRIDES = "overrides.csv"


def overrides_files(store: Store, settings: Settings) -> dict[str, Path]:
    """By the name that is remembered. Our copy stands in for a file that is gone."""
    files = {
        each.source: [*store.originals(each), store.path(each)][0] for each in settings.overrides
    }
    own = store.out / OVERRIDES
    return files | ({OVERRIDES: own} if own.is_file() else {})


class Ledger:
    """A row typed by hand is for the attempt, and from the time, at which it was first read."""

    def __init__(self, store: Store, roll: Roll, strict: bool = True) -> None:
        self._store, self._file = store, store.folder / "overrides.json"
        seen = json.loads(self._file.read_bytes()) if self._file.is_file() else {}
        self._attempts: dict[str, int] = seen.get("attempts", {})
        self._known = {key: at for at, key in enumerate(seen.get("order", ()))}
        self._files = {
            name: [self._bound(*each, roll) for each in read_decisions(path, roll, strict)]
            for name, path in overrides_files(store, roll.record.settings).items()
        }
        self.history = self._in_order()

    def save(self) -> None:
        if self._files:
            seen = {"attempts": self._attempts, "order": list(self._known)}
            write_atomically(self._file, json.dumps(seen), durable=True)

    def append(self, decisions: Sequence[Decision]) -> None:
        path, own = self._store.out / OVERRIDES, self._files.get(OVERRIDES, [])
        text = BOM + decode(path.read_bytes()) if path.is_file() else HEADER
        if text.splitlines()[0] != HEADER.rstrip():
            set_aside(path, self._store.out, copy=True)  # it may have columns that we drop
            text = HEADER + as_rows(own)
        text += "" if text.endswith("\n") else "\r\n"
        # It may be a link to a file that the staff share.
        write_atomically(path.resolve(), text + as_rows(decisions), durable=True)
        self._files[OVERRIDES] = [*own, *decisions]
        self.history = self._in_order()
        self.save()

    def _bound(self, named: str, decision: Decision, roll: Roll) -> Decision:
        if decision.attempt is not None:
            return decision
        # The second still finds the row once a student with no file has handed one in.
        keys = [
            f"{who} {decision.check} {decision.points}"
            for who in (f"id {decision.student}", f"named {id_key(named)}")
        ]
        earlier = (self._attempts[key] for key in keys if key in self._attempts)
        attempt = next(earlier, roll.attempt(decision.student))
        self._attempts.update(dict.fromkeys(keys, attempt))
        return replace(decision, attempt=attempt)

    def _in_order(self) -> dict[str, list[Decision]]:
        """Within a file the lower row is the later, and between files the one read later."""
        ranked, ranks = [], {}
        for name, decisions in self._files.items():
            above: dict[tuple[str, str], int] = {}
            for each in decisions:
                time = each.time and each.time.timestamp()
                key = f"{name} {each.student} {each.check} {each.points} {each.attempt} {time}"
                ranks[key] = self._known.setdefault(key, len(self._known))
                rank = max(ranks[key], above.get((each.student, each.check), 0))
                above[each.student, each.check] = rank
                ranked.append((rank, each))
        self._known = {key: at for at, key in enumerate(sorted(ranks, key=ranks.__getitem__))}
        history = defaultdict(list)
        for _, each in sorted(ranked, key=lambda pair: pair[0]):
            history[each.student].append(each)
        return dict(history)
