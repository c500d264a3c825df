"""One student's files, before they are opened."""

from datetime import datetime
from typing import Self

from grader.intake.entries import Entry
from grader.intake.naming import Platform
from grader.intake.places import Place
from grader.records.base import Record
from grader.records.result import Student

KEPT_WHOLE = (
    "Taken for one student's work, though it holds several notebooks. If they are several "
    "people's, name their unzipped folder, or give a roster that lists them"
)
SPLIT_BY_LAYOUT = (
    "Split from a zip by its layout alone. If it is all one student's, put the zip in a folder, "
    "and name that"
)
NEIGHBOURS_LEFT_OUT = (
    "It uses a file that lies beside it, which was left out. Zip the two together, or use --trust "
    "if both are your own"
)
SAME_NAME = (
    "Added beside an earlier hand-in of the same name, from another place. If both are one "
    "student's, take the earlier one out with --remove"
)
REPLACED_BY_NAME = (
    "Replaced an earlier hand-in from another place, because it has the same name. If they are "
    "two people's, name both in one command"
)


class Particulars(Record):
    """All that is known of a hand-in but its files. An output folder stores these fields."""

    id: str
    label: str
    students: tuple[Student, ...] = ()
    late: bool = False
    superseded: tuple[str, ...] = ()
    key: str = ""  # the same for whatever this student hands in later
    platform: Platform = ""
    assignment: str = ""  # the platform's name or number for it, if the download gives one
    attempt: float = 0  # higher is later
    time: datetime | None = None  # with an offset only if the platform gave one
    file_ids: tuple[tuple[str, int], ...] = ()  # Canvas's number for each file
    place: Place | None = None  # where no platform says whose it is
    is_personal: bool = False  # its name is known to stand for one person
    named_alone: bool = False  # it was all that the command named
    doubts: tuple[str, ...] = ()  # what was ambiguous about it

    def doubted(self, doubt: str) -> Self:
        return self.replace(doubts=(*self.doubts, doubt))


class HandIn(Particulars):
    entries: tuple[Entry, ...] = ()


def plain(name: str, label: str, *entries: Entry) -> HandIn:
    """A hand-in that no platform has named."""
    return HandIn(id=name, label=label, entries=entries, key=f"name:{name}")
