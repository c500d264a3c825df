"""Follows a kernel's journal. It is written beside student code, so all of it is validated."""

import errno
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from grader.intake.entries import megabytes
from grader.records.trace import Incident, Limit

MAX_ENTRIES = 100_000
MAX_ERRORS = 1000
LONGEST_ENTRY = 30_000


class JournalReader:
    def __init__(self, path: Path, file_size: int) -> None:
        self._file, self._file_size = path.open("rb"), file_size
        self._cell, self._entries, self._errors = 0, 0, 0
        self._line: int | None = None

    def begin_cell(self, number: int) -> None:
        self._cell, self._line = number, None

    def incident(self, breach: Limit) -> Incident:
        """A limit, met by the last statement that is known to have started."""
        return Incident(cell=self._cell, line=self._line, breach=breach)

    def read(self) -> Iterator[Incident]:
        """The errors that are new since the last call."""
        while self._entries < MAX_ENTRIES and (text := self._file.readline(LONGEST_ENTRY)):
            self._entries += 1
            try:
                entry = Incident.model_validate_json(text)
            except ValidationError:
                continue
            self._line = entry.line
            if (raised := entry.raised) and self._errors < MAX_ERRORS:
                self._errors += 1
                if f"[Errno {errno.EFBIG}]" in raised.message:
                    message = f"{raised.message[:900]} (the limit is {megabytes(self._file_size)})"
                    raised = raised.model_copy(update={"message": message})
                yield Incident(
                    cell=self._cell, line=self._line, breach=raised.breach, raised=raised
                )

    def close(self) -> None:
        self._file.close()
