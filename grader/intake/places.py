"""Where a file of the user's lies, in a form that outlasts a move of the output folder."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from grader.files import printable
from grader.records.base import Record


class Place(Record):
    whole: str  # still right when only the output folder has moved
    from_out: str  # still right when both have moved together

    @classmethod
    def of(cls, path: Path, out: Path) -> Self:
        """A link is a place of its own, whatever it points to."""
        whole = from_out = os.path.join(os.path.realpath(path.parent), path.name)
        with suppress(ValueError):  # on another drive
            from_out = os.path.relpath(whole, os.path.realpath(out))
        return cls(whole=printable(whole), from_out=printable(from_out))

    def is_same(self, other: "Place") -> bool:
        return self.whole == other.whole or self.from_out == other.from_out
