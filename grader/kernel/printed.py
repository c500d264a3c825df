"""Standard output as the probe keeps it: in pieces by where they were printed, and bounded."""

import io
from collections.abc import Callable

PIECE_SHARE = 10  # one piece may take this fraction of the allowance
LAST_RESORT = 4000  # what a piece keeps once the allowance is spent


class Printed(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, allowance: int, keep: Callable[[int, str], None]) -> None:
        self.allowance = allowance
        self.longest_piece = allowance // PIECE_SHARE
        self.keep = keep
        self.site = -1
        self.parts: list[str] = []
        self.room = self.longest_piece

    def write(self, text: str) -> int:
        if self.room > 0:
            if not isinstance(text, str):
                raise TypeError(f"write() argument must be str, not {type(text).__name__}")
            self.parts.append(text[: self.room])
            self.room -= len(text)
        return len(text)

    def writable(self) -> bool:
        return True

    def reconfigure(self, **_: object) -> None:
        pass

    def move_to(self, site: int) -> None:
        """What is written next comes from this site."""
        if site == self.site:
            return
        if piece := "".join(self.parts):
            self.keep(self.site, piece)
            self.allowance -= len(piece)
        self.site, self.parts = site, []
        self.room = max(LAST_RESORT, min(self.longest_piece, self.allowance))
