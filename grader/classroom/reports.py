"""Keeps each student's report and row up to date, and writes only those that are not."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache

from pydantic import TypeAdapter

from grader.classroom import own_files
from grader.classroom.record import Store
from grader.classroom.rows import Row, row_of
from grader.classroom.state import Published, State
from grader.files import write_atomically


class Reports:
    """Use it under `Store.changing`."""

    def __init__(self, store: Store) -> None:
        self._out, self.file = store.out, store.folder / "rows.json"
        self._published: dict[str, Published] = {}
        with suppress(OSError, ValueError):  # without it, everything is written again
            self._published = _format().validate_json(self.file.read_bytes())
        for id_, each in self._published.items():
            paths = (os.path.join(self._out, id_, name) for name in own_files.REPORTS)
            if not all(map(os.path.isfile, paths)):
                self._published[id_] = replace(each, written=False)

    @property
    def rows(self) -> dict[str, Row]:
        return {id_: each.row for id_, each in self._published.items()}

    @property
    def unwritten(self) -> list[str]:
        return [id_ for id_, each in self._published.items() if not each.written]

    def update_rows(self, state: State) -> dict[str, Published]:
        stamps = {id_: state.stamp(id_) for id_ in state.ids}
        known = self._published
        stale = [id_ for id_ in stamps if id_ not in known or known[id_].stamp != stamps[id_]]
        gone = known.keys() - stamps.keys()
        for id_ in gone:
            if not known.pop(id_).row.file:  # a grade without a hand-in, which was taken back
                own_files.remove_report(self._out / id_)
        for id_ in stale:
            row = replace(row_of(state.result(id_)), decided=tuple(state.standing(id_).decisions))
            row = replace(row, flags=()) if id_ in state.roll.empty else row
            known[id_] = Published(stamps[id_], row)
        if stale or gone:
            self._save()  # before any report, so that after a kill none passes for up to date
        return dict(known)

    def write(self, ids: list[str], state: State) -> None:
        for id_ in ids:
            result, graded = state.result(id_), state.roll.record.graded.get(id_)
            folder = self._out / id_
            if not graded:  # `grade` has looked only where there are hand-ins
                for path in own_files.foreign_reports(folder):
                    own_files.set_aside(path, self._out)
            # A report from 0.1.1 has pictures that cannot be made again from its result.
            is_old = graded and not graded.hand_in.files and (folder / "report.html").exists()
            there = own_files.our_result(folder) if is_old else None
            if not there or there.replace(students=result.students) != result:
                state.pages.write(result, self._out)
            self._published[id_] = replace(self._published[id_], written=True)
        if ids:
            self._save()

    def _save(self) -> None:
        write_atomically(self.file, _format().dump_json(self._published))


@cache
def _format() -> TypeAdapter[dict[str, Published]]:
    return TypeAdapter(dict[str, Published])
