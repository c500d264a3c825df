"""An output folder as the class's record. Threads and processes may share one."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Self

from grader.classroom.adoption import adopt
from grader.classroom.class_files import write_class_files
from grader.classroom.ledger import OVERRIDES, Ledger, overrides_files
from grader.classroom.overrides import Decision, checked
from grader.classroom.overview import Overview
from grader.classroom.record import Store
from grader.classroom.reports import Reports
from grader.classroom.roll import Roll
from grader.classroom.rows import Row
from grader.classroom.state import State
from grader.errors import UsageError
from grader.records.result import Result
from grader.report.pages import Pages
from grader.rubric.schema import Rubric

AT_ONCE = 25  # reports that are written while others wait for the lock
Mark = tuple[int, int, int] | None


class ClassFolder:
    """Each call first catches up with what other processes and editors have changed."""

    def __init__(self, store: Store, pages: Pages | None = None) -> None:
        """`pages` saves compiling the templates, for a caller who holds `Store.grading`."""
        self.out, self._store, self._pages = store.out, store, pages
        self._lock = threading.RLock()
        self._marks: dict[Path, Mark] = {}
        self._state: State
        self._ledger: Ledger
        self._reports: Reports

    @classmethod
    def open(cls, out: Path) -> Self:
        store = Store(out)
        if not store.file.is_file() and next(out.glob("*/result.json"), None):
            with store.grading:
                if not store.file.is_file() and (record := adopt(store)):
                    store.write(record)
        if not store.file.is_file():
            raise UsageError(f"Nothing was graded into {out}. Name the folder that --out named.")
        folder = cls(store)
        folder.state()
        return folder

    @property
    def rubric(self) -> Rubric:
        return self.state().roll.rubric

    @property
    def pages(self) -> Pages:
        return self.state().pages

    def rows(self) -> list[Row]:
        """By name. It is the same list until something changes."""
        return self.overview().rows

    def overview(self) -> Overview:
        return self.state().overview

    def result(self, id_: str) -> Result:
        with self.lock() as state:
            return state.result(id_)

    def decisions(self, id_: str) -> list[Decision]:
        """Oldest first."""
        return list(self.state().history.get(id_, ()))

    def decide(self, decisions: Sequence[Decision]) -> None:
        """Store all of them or none. The reports of a few follow at once."""
        with self.lock() as state:
            complete = [_complete(each, state.roll) for each in decisions]
            # Whatever fails from here on, the next call reads the files again.
            marks, self._marks = self._marks, {}
            self._ledger.append(complete)
            marks[self.out / OVERRIDES] = _mark(self.out / OVERRIDES)
            self._update(state.roll, state.pages, marks)
            self._write_some({each.student for each in complete})

    def write_reports(self) -> None:
        while self._write_some():
            time.sleep(0.001)  # a lock is not fair to those who wait

    def write_class_files(self) -> list[str]:
        """Bring them and all reports up to date, and return what the instructor should be told."""
        with self._store.class_files:
            notes = write_class_files(self._store, self.state())
        self.write_reports()
        return notes

    def state(self) -> State:
        if self._is_current():
            return self._state
        with self.lock() as state:
            return state

    @contextmanager
    def lock(self) -> Iterator[State]:
        """Meanwhile no other thread or process changes the class. It may be taken again inside."""
        with self._lock, self._store.changing:
            if not self._is_current():
                self._read()
            yield self._state

    def _is_current(self) -> bool:
        marks = self._marks
        return bool(marks) and all(_mark(path) == was for path, was in marks.items())

    def _write_some(self, among: set[str] | None = None) -> bool:
        with self.lock() as state:
            ids = [id_ for id_ in self._reports.unwritten if among is None or id_ in among]
            self._reports.write(ids[:AT_ONCE], state)
            self._marks = self._marks | {self._reports.file: _mark(self._reports.file)}
        return len(ids) > AT_ONCE

    def _read(self) -> None:
        store = self._store
        marks = {store.file: _mark(store.file)}
        if self._marks.get(store.file, ()) == marks[store.file]:
            roll, pages = self._state.roll, self._state.pages
        elif record := store.read():
            rubric = store.rubric(record.settings)
            roll, pages = Roll(store, record, rubric), self._pages or Pages(rubric)
            self._pages = None
        else:
            raise UsageError(f"{store.file} is gone.")
        self._marks = {}
        named = overrides_files(store, roll.record.settings).values()
        marks |= {path: _mark(path) for path in (self.out / OVERRIDES, *named)}
        self._ledger, self._reports = Ledger(store, roll), Reports(store)
        self._ledger.save()
        self._update(roll, pages, marks)

    def _update(self, roll: Roll, pages: Pages, marks: dict[Path, Mark]) -> None:
        state = State(self._store, roll, pages, self._ledger.history)
        self._state = replace(state, published=self._reports.update_rows(state))
        self._marks = marks | {self._reports.file: _mark(self._reports.file)}


def _complete(decision: Decision, roll: Roll) -> Decision:
    decision = checked(decision, roll)
    return replace(
        decision,
        points=None if decision.points is None else round(float(decision.points), 4) + 0.0,
        time=(decision.time or datetime.now().astimezone()).replace(microsecond=0),
        attempt=roll.attempt(decision.student) if decision.attempt is None else decision.attempt,
    )


def _mark(path: Path) -> Mark:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size
