"""One class before several reviewers: who has what open, and nobody overruled unawares."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from grader.cache import digest
from grader.classroom.folder import ClassFolder
from grader.classroom.overrides import Decision
from grader.classroom.rows import Row
from grader.classroom.state import State
from grader.errors import GraderError
from grader.records.result import Result
from grader.rubric.schema import TOTAL
from grader.web.concerns import Entry, Selection, sharing

OPEN_FOR = 90  # seconds after a page last said that it is open
HEAD_START = 0.25  # seconds, for the next page, which would share a core with the class files

log = logging.getLogger("grader")


class Changed(Exception):
    """What the reviewer saw is no longer so. Nothing was stored."""


class Desk:
    def __init__(self, folder: ClassFolder) -> None:
        self.folder = folder
        self.trouble = ""  # why the class files are behind
        self.notes: list[str] = []  # what there is to say of them
        self._entries: dict[str, Entry] = {}
        self._open: dict[str, tuple[str, float]] = {}  # by reviewer: the student, and when
        self._state: State | None = None
        self._lock = threading.RLock()
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    @contextmanager
    def still(self) -> Iterator[None]:
        """Nothing changes meanwhile, so all that is read belongs together."""
        with self._lock, self.folder.lock():
            yield

    def entries(self) -> dict[str, Entry]:
        """An entry is kept while it is true, with all that it has worked out."""
        with self._lock:
            if (state := self.folder.state()) is not self._state:
                rows = (*state.overview.rows, *state.absent)
                self._entries = {row.id: self._entry(row, state) for row in rows}
                self._state = state
            return self._entries

    def _entry(self, row: Row, state: State) -> Entry:
        last = state.standing(row.id).decisions if row.id in state.history else {}
        kept = self._entries.get(row.id)
        entry = Entry(row, last, state.roll.rubric)
        return kept if kept and kept == entry else entry

    def note_open(self, reviewer: str, student: str) -> None:
        with self._lock:
            self._open[reviewer] = student, time.monotonic()

    def open_by_others(self, reviewer: str) -> dict[str, str]:
        """By student, the reviewer."""
        with self._lock:
            return {
                student: other
                for other, (student, when) in self._open.items()
                if other != reviewer and time.monotonic() - when < OPEN_FOR
            }

    def take_next(self, reviewer: str, selection: Selection, after: str = "") -> str | None:
        """The next that nobody else has open. What still waits at the end comes round again."""
        with self._lock:
            entries, taken = self.entries(), self.open_by_others(reviewer)
            free = [each for each in selection.of(entries.values()) if each.row.id not in taken]
            if last := entries.get(after):
                earlier = [each for each in free if each.place < last.place]
                free = [each for each in free if each.place > last.place]
                free += earlier if selection.show == "waiting" else []
            self.note_open(reviewer, free[0].row.id if free else "")
            return free[0].row.id if free else None

    def decide(self, decision: Decision, seen: str, shared: str = "") -> int:
        """For how many students it was stored.

        `seen` is the stamp of what the reviewer's page showed. If the decision is for all who
        share the finding, `shared` is the stamp of those whom it listed.
        """
        student, check = decision.student, decision.check
        with self.still():
            entries = self.entries()
            if seen != stamp(entries[student], self.folder.result(student), check):
                raise Changed(_what_changed(self.folder.decisions(student), check))
            others = sharing(entries[student], check, entries.values()) if shared else []
            if shared and shared != group_stamp(others):
                raise Changed("The students who share this finding are no longer the same.")
            copies = [replace(decision, student=each.row.id) for each in others]
            self.folder.decide([decision, *copies])
        self.write_soon()
        return 1 + len(others)

    def write_soon(self) -> Future[None]:
        """Bring the class files up to date, in the background. One writing serves all who wait."""
        with self._lock:
            if not self._writing or self._writing.running() or self._writing.done():
                self._writing = self._writer.submit(self._write_class_files)
            return self._writing

    def _write_class_files(self) -> None:
        time.sleep(HEAD_START)
        try:
            self.notes = self.folder.write_class_files()
            self.trouble = ""
        except (OSError, GraderError) as error:
            self.trouble = f"Every decision is stored, but the class files are behind: {error}"
            log.error(self.trouble)


def _what_changed(history: list[Decision], check: str) -> str:
    bearing = [each for each in history if each.check == check or TOTAL in (each.check, check)]
    who = bearing[-1].reviewer if bearing else ""
    return "This has changed since you opened the page." + (who and f" {who} decided last.")


def stamp(entry: Entry, result: Result, check: str) -> str:
    """It changes with all that a decision on the check rests on, and not with other checks."""
    rests_on = result if check == TOTAL else result.check(check)
    decided = [entry.decisions.get(each) for each in (check, TOTAL)]
    return digest(rests_on.model_dump_json(), result.notebook, decided)


def group_stamp(entries: list[Entry]) -> str:
    return digest(sorted(each.row.id for each in entries))
