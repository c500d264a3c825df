"""Writes the evidence as JSON lines, unbuffered, so that what came before a crash survives it."""

import json
import os
import sys

from grader.kernel.probe.values import Record
from grader.kernel.process.journal import append

EVIDENCE_BYTES = 48_000_000
ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)
RESERVE = 1_000_000  # for errors and progress, once the values have had their share


class Writer:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.written = 0
        self._value_ids: set[int] = set()
        self._has_lost = False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "written", sys.maxsize))

    def write(self, record: Record, always: bool = False) -> None:
        if self.written < EVIDENCE_BYTES + always * RESERVE:
            line = ENCODER.encode(record).encode(errors="replace") + b"\n"
            append(self.descriptor, line)
            self.written += len(line)
        else:
            self.note_loss()

    def note_loss(self) -> None:
        """Something that the notebook computed was not recorded."""
        if not self._has_lost:
            self._has_lost = True
            self.write({"kind": "lost"}, always=True)

    def intern(self, value: Record) -> int:
        """Write a value once, and give the id by which to refer to it."""
        id_ = hash(tuple(each if isinstance(each, str) else repr(each) for each in value.values()))
        if id_ not in self._value_ids:
            self._value_ids.add(id_)
            self.write({**value, "id": id_})
        return id_
