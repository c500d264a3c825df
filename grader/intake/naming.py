"""Who handed in a file, from the name that a learning platform gave it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from grader.files import decode
from grader.intake import metadata
from grader.intake.entries import NOTEBOOK_SUFFIX
from grader.intake.times import read_time
from grader.records.result import Student

Platform = Literal["", "canvas", "moodle", "blackboard", "brightspace", "gradescope"]
OnRoster = Callable[[str], bool]  # whether this is a student's id or name

VERSION_WORDS = "final|fixed|new|revised|updated|corrected|resubmission|resubmit|version|v"
CANVAS_ANONYMOUS = re.compile(
    r"(?P<late>LATE_)?(?P<name>anon)_(?P<user>[A-Za-z0-9]+)_"
    r"(?:(?P<file>[1-9]\d*)_(?P<original>.+)|(?:text|link)\.html)"
)
# The name before this may itself hold underscores and digits, so it can fit in several places.
CANVAS_IDS = re.compile(
    r"(?=(?P<late>_LATE|_late)?_(?P<user>[1-9]\d*)_"
    r"(?:(?P<file>[1-9]\d*)_(?P<original>.+)|(?:text|link)\.html$))"
)
MOODLE = re.compile(
    r"(?P<name>.+?)_(?P<user>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<original>.*)"
)
BLACKBOARD = re.compile(
    r"(?P<head>[^_]*_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<original>.+)|\.txt)"
)
BRIGHTSPACE = re.compile(
    r"(?P<user>\d+)-(?P<assignment>\d+) - (?:(?P<number>[^\s\d]*\d\S*) - )?(?P<name>.+?) ?- "
    r"(?P<time>(?:(?!- ).)*\d{4}(?:(?! - ).)*)(?: - (?P<original>.+))?"
)


@dataclass(frozen=True)
class Upload:
    """What the name of one file or folder in a bulk download says."""

    platform: Platform
    who: str  # the same for all of one student's attempts, in any download
    owner: str  # becomes the submission's id
    students: tuple[Student, ...]
    original: str = ""  # the student's own name for it
    time: datetime | None = None
    file_id: int = 0  # Canvas numbers files, and gives no time
    late: bool = False
    receipt: bool = False
    assignment: str = ""

    @property
    def attempt(self) -> float:
        """Higher is later."""
        if not self.time:
            return self.file_id
        return self.time.replace(tzinfo=self.time.tzinfo or UTC).timestamp()


def read_names(
    names: list[str],
    read: Callable[[str], bytes],
    on_roster: OnRoster,
    believed: Callable[[dict[str, Upload]], bool],
) -> dict[str, Upload]:
    """The uploads among the names in one folder. `read` gives the file of that name.

    Anyone's file may look like Canvas's, so those must also be `believed`.
    """
    uploads = _gradescope(read(metadata.FILE_NAME)) if metadata.FILE_NAME in names else {}

    def rest() -> list[str]:
        return [name for name in names if name not in uploads]

    uploads |= _moodle(rest())
    uploads |= _blackboard(rest(), read, on_roster)
    uploads |= _brightspace(rest())
    if (canvas := _canvas(rest(), on_roster)) and believed(canvas):
        uploads |= canvas
    return {name: uploads[name] for name in names if name in uploads}


def without_version(name: str) -> str:
    """The same for `step1.ipynb`, `Step1 (2).ipynb`, `step1-1.ipynb` and `step1_v2.zip`."""
    stem = re.sub(r"\.(zip|py)$", "", NOTEBOOK_SUFFIX.sub("", name.lower()))
    return re.sub(rf"(?<![a-z])({VERSION_WORDS})\d*(?![a-z])|\(\d+\)|-\d\d?$|[\W_]", "", stem)


def _matches(pattern: re.Pattern[str], names: list[str]) -> dict[str, re.Match[str]]:
    return {name: found for name in names if (found := pattern.fullmatch(name))}


def _canvas(names: list[str], on_roster: OnRoster) -> dict[str, Upload]:
    uploads = {name: upload for name in names if (upload := _canvas_upload(name, on_roster))}
    files = [each for each in uploads.values() if each.file_id]
    # Canvas never gives two files one number, or one user two names.
    originals = {(each.file_id, without_version(each.original)) for each in files}
    if files and len({each.file_id for each in files}) * 2 <= len(originals):
        return {}
    owners = {each.owner for each in uploads.values()}
    return uploads if len({each.who for each in uploads.values()}) * 2 > len(owners) else {}


def _canvas_upload(file_name: str, on_roster: OnRoster) -> Upload | None:
    found = CANVAS_ANONYMOUS.fullmatch(file_name) or max(
        CANVAS_IDS.finditer(file_name),
        key=lambda ids: (bool(ids["late"]), on_roster(ids["user"]), len(ids["user"]) > 2),
        default=None,
    )
    if not found:
        return None
    name, user = file_name[: found.start()] or "anon", found["user"]
    return Upload(
        "canvas",
        user,
        f"{name}_{user}",
        (Student(name=name, ids=(user,)),),
        # A module must get its name back to be imported.
        re.sub(r"-\d{1,2}(?=\.py$)", "", found["original"] or file_name.rpartition("_")[2]),
        file_id=int(found["file"] or 0),
        late=bool(found["late"]),
    )


def _moodle(names: list[str]) -> dict[str, Upload]:
    return {
        name: Upload(
            "moodle",
            f"{each['name']}_{each['user']}",  # a group's number may also be a participant's
            f"{each['name']}_{each['user']}",
            (Student(name=each["name"], ids=(f"Participant {each['user']}",)),),
            each["original"],
        )
        for name, each in _matches(MOODLE, names).items()
    }


def _blackboard(
    names: list[str], read: Callable[[str], bytes], on_roster: OnRoster
) -> dict[str, Upload]:
    found = _matches(BLACKBOARD, names)
    # Both the title and a username may hold underscores. The title is what all the names share.
    heads = [each["head"].split("_") for each in found.values()]
    shared = 1
    while heads and all(
        len(head) > shared + 1 and head[shared] == heads[0][shared] for head in heads
    ):
        shared += 1
    # A receipt says it outright.
    signed = {}
    for name, each in found.items():
        receipt = "" if each["original"] else decode(read(name)[:1000])
        line = re.match(r"Name: (.+) \((\S+)\)", receipt)
        if line and each["head"].endswith(f"_{line[2]}"):
            signed[each["head"]] = Student(name=line[1], ids=(line[2],))
    uploads = {}
    for name, each in found.items():
        users = [each["head"].split("_", words)[-1] for words in range(1, shared + 1)]
        user = next(filter(on_roster, users), users[-1])
        student = signed.get(each["head"]) or Student(name=user, ids=(user,))
        with suppress(ValueError):
            uploads[name] = Upload(
                "blackboard",
                each["head"],
                student.ids[0],
                (student,),
                each["original"] or "",
                datetime.strptime(each["time"], "%Y-%m-%d-%H-%M-%S"),
                receipt=not each["original"],
                assignment=each["head"].removesuffix(f"_{student.ids[0]}"),
            )
    return uploads


def _brightspace(names: list[str]) -> dict[str, Upload]:
    return {
        name: Upload(
            "brightspace",
            each["user"],
            f"{each['name']}_{each['user']}",
            (Student(name=each["name"], ids=tuple(filter(None, each.group("number", "user")))),),
            each["original"] or "",
            read_time(each["time"]),
            assignment=each["assignment"],
        )
        for name, each in _matches(BRIGHTSPACE, names).items()
    }


def _gradescope(content: bytes) -> dict[str, Upload]:
    return {
        folder: Upload(
            "gradescope",
            # A name alone does not show that two folders are one student's.
            ascii([(each.name, *each.ids) for each in students]) if students[0].ids else folder,
            "_".join((students[0].name, *students[0].ids[:1])),
            students,
            time=time,
        )
        for folder, students, time in metadata.submissions(content)
    }
