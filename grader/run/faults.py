"""What goes wrong with the machine, not with the notebook. Such a run is never scored or cached."""

import shutil
import time
from pathlib import Path

from grader.errors import GraderError

LEAST_FREE_BYTES = 2**16


class MachineFault(GraderError):
    """The run may well succeed if it is tried again."""


class Stopped(GraderError):
    def __init__(self) -> None:
        super().__init__("Grading was stopped.")


class ScratchDisk:
    """Remembers when it was last full, since one run can fill it and free it under another."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._full_at = float("-inf")

    def look(self) -> None:
        if shutil.disk_usage(self.folder).free < LEAST_FREE_BYTES:
            self._full_at = time.monotonic()

    def fault(self) -> MachineFault:
        return MachineFault(
            f"The disk that holds {self.folder.parent} is full. Free some of it, "
            "or set TMPDIR to a folder on another disk."
        )

    def check_since(self, started: float) -> None:
        self.look()
        if self._full_at >= started:
            raise self.fault()
