"""Tells the grader which top-level statement is running and what it raised, as JSON lines.

The lines are unbuffered, so the last one names the statement in which a kernel died.
"""

import errno
import json
import os
import traceback
from contextlib import suppress
from pathlib import Path

from grader.kernel.spec import DISK_FULL_STATUS, RunFolder


class Journal:
    def __init__(self, descriptor: int, folder: RunFolder) -> None:
        self.cell = self.line = 0
        self._descriptor, self._folder = descriptor, folder
        self._kernel = os.getpid()
        self._failed = False

    def begin(self, cell: int, line: int) -> None:
        """A statement starts or, at line 0, its cell does."""
        self.cell, self.line, self._failed = cell, line, False
        self._write()

    def raised(self, error: BaseException) -> dict[str, object] | None:
        """Record the error, and return the record, unless this statement has failed already."""
        if self._failed:
            return None
        self._failed = True
        self._write(record := describe(error, self.cell, self._folder))
        return record

    def _write(self, raised: object = None) -> None:
        if os.getpid() == self._kernel:
            entry = {"cell": self.cell, "line": self.line or None, "raised": raised}
            line = json.dumps(entry, ensure_ascii=False).encode(errors="replace") + b"\n"
            append(self._descriptor, line)


def describe(error: BaseException, cell: int, folder: RunFolder) -> dict[str, object]:
    """The fields of `Raised`."""
    frames = [
        {"file": Path(file).name[:200], "line": line or 0, "function": function[:200]}
        for frame, line in traceback.walk_tb(error.__traceback__)
        for file, function in [(frame.f_code.co_filename, frame.f_code.co_name)]
        if file.startswith(("<cell ", str(folder.work)))
    ]
    message = ""
    with suppress(Exception):
        message = error.msg if isinstance(error, SyntaxError) else str(error)
    if isinstance(error, SyntaxError) and not frames:
        line = error.lineno or 1
        frames = [{"file": f"<cell {cell}>", "line": line, "function": "<module>"}]
    message = str(message).replace(str(folder.home), "~")[:1000]
    return {"type": type(error).__name__[:200], "message": message, "frames": frames[-8:]}


def append(descriptor: int, data: bytes) -> None:
    """Write for the grader. On a full disk the kernel ends, so that no gap is ever graded."""
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            os._exit(DISK_FULL_STATUS)
