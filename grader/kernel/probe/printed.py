"""Standard output as the probe keeps it: one bounded piece for each place that prints."""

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
        self.site = -1  # where what is written next comes from
        self.pieces: dict[int, io.StringIO] = {}
        self.room = self.longest_piece

    def write(self, text: str) -> int:
        piece = self.pieces.get(self.site) or self.pieces.setdefault(self.site, io.StringIO())
        if (room := self.room - piece.tell()) > 0:
            piece.write(text[:room])
        return len(text)

    def writable(self) -> bool:
        return True

    def reconfigure(self, **_: object) -> None:
        pass

    def hand_over(self) -> None:
        pieces, self.pieces = self.pieces, {}
        for site, piece in pieces.items():
            self.keep(site, piece.getvalue())
            self.allowance -= piece.tell()
        self.room = max(LAST_RESORT, min(self.longest_piece, self.allowance))
