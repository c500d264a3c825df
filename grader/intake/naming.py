"""Who handed in a file, from the name that a learning platform gave it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import yaml

from grader.files import Record, decode

CANVAS = re.compile(
    r"(?:(?P<first>LATE)_anon|(?P<name>.+?)(?P<late>_LATE|_late)?)_(?P<user>[1-9]\d*|(?<=anon_)[A-Za-z0-9]+)_(?P<file>[1-9]\d*)_(?P<original>.+)"
)
MOODLE = re.compile(
    r"(?P<name>.+?)_(?P<user>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<original>.*)"
)
BLACKBOARD = re.compile(
    r"(?P<head>.+_.+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<original>.+)|\.txt)"
)
BRIGHTSPACE = re.compile(
    r"(?P<user>\d+)-\d+ - (?P<name>.+?) - (?P<time>[^-]*\d{4}[^-]*?\d{3,4}(?:\s?[AP]M)?)(?: - "
    r"(?P<original>.+))?"
)
GRADESCOPE_METADATA = "submission_metadata.yml"
TIME_FORMATS = (
    "%b %d, %Y %I%M %p",
    "%B %d, %Y %I%M %p",
    "%d %b %Y %H%M",
    "%d %B, %Y %I%M %p",
    "%b %d, %Y %H%M",
)


class Student(Record):
    name: str
    ids: tuple[str, ...] = ()  # as the platform knows them: user id, username, email


@dataclass(frozen=True)
class Upload:
    """What the name of one file or folder in a bulk download says."""

    owner: str  # the same for all of one student's attempts; becomes the submission's id
    students: tuple[Student, ...]
    attempt: float = 0  # higher is later
    original: str = ""  # the student's own name for it
    late: bool = False
    each_file_numbered: bool = False  # Canvas numbers files, not attempts
    receipt: bool = False


def read_names(names: list[str], gradescope_metadata: bytes | None = None) -> dict[str, Upload]:
    """The uploads among the names in one folder."""
    uploads = _gradescope(gradescope_metadata) if gradescope_metadata else {}
    readers: list[Callable[[list[str]], dict[str, Upload]]] = [
        _moodle,
        _blackboard,
        _brightspace,
        _canvas,
    ]
    for reader in readers:
        uploads |= reader([name for name in names if name not in uploads])
    return {name: uploads[name] for name in names if name in uploads}


def _matches(pattern: re.Pattern[str], names: list[str]) -> dict[str, re.Match[str]]:
    return {name: found for name in names if (found := pattern.fullmatch(name))}


def _canvas(names: list[str]) -> dict[str, Upload]:
    found = _matches(CANVAS, names)
    # Canvas never gives two files one number, so these are names that only look like its own.
    originals = {
        (each["file"], re.sub(r" ?\(\d+\)", "", each["original"])) for each in found.values()
    }
    if len({each["file"] for each in found.values()}) * 2 <= len(originals):
        return {}
    return {
        name: Upload(
            f"{each['name'] or 'anon'}_{each['user']}",
            (Student(name=each["name"] or "anon", ids=(each["user"],)),),
            int(each["file"]),
            re.sub(r"-\d{1,2}(?=\.\w+$)", "", each["original"]),
            late=bool(each["late"] or each["first"]),
            each_file_numbered=True,
        )
        for name, each in found.items()
    }


def _moodle(names: list[str]) -> dict[str, Upload]:
    return {
        name: Upload(
            f"{each['name']}_{each['user']}",
            (Student(name=each["name"], ids=(f"Participant {each['user']}",)),),
            original=each["original"],
        )
        for name, each in _matches(MOODLE, names).items()
    }


def _blackboard(names: list[str]) -> dict[str, Upload]:
    found = _matches(BLACKBOARD, names)
    # Both the title and a username may hold underscores. The title is what all the names share.
    heads = [each["head"].split("_") for each in found.values()]
    shared = 1
    while heads and all(
        len(head) > shared + 1 and head[shared] == heads[0][shared] for head in heads
    ):
        shared += 1
    uploads = {}
    for name, each in found.items():
        user = "_".join(each["head"].split("_")[shared:])
        attempt = int(each["time"].replace("-", ""))
        uploads[name] = Upload(
            user,
            (Student(name=user, ids=(user,)),),
            attempt,
            each["original"] or "",
            receipt=not each["original"],
        )
    return uploads


def _brightspace(names: list[str]) -> dict[str, Upload]:
    return {
        name: Upload(
            f"{each['name']}_{each['user']}",
            (Student(name=each["name"], ids=(each["user"],)),),
            _moment(each["time"]),
            each["original"] or "",
        )
        for name, each in _matches(BRIGHTSPACE, names).items()
    }


def _moment(written: str) -> float:
    padded = re.sub(r"\b(\d{3})\b", r"0\1", " ".join(written.split()))  # 105 is 01:05, not 10:05
    for layout in TIME_FORMATS:
        try:
            return datetime.strptime(padded, layout).timestamp()
        except ValueError:
            continue
    return 0


def _gradescope(metadata: bytes) -> dict[str, Upload]:
    try:
        content: Any = yaml.load(decode(metadata), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        uploads = {}
        for folder, details in content.items():
            students = tuple(
                Student(
                    name=each[":name"],
                    ids=tuple(filter(None, (each.get(":sid"), each.get(":email")))),
                )
                for each in details[":submitters"]
            )
            owner = "_".join((students[0].name, *students[0].ids[:1]))
            created = datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", details[":created_at"]))
            uploads[folder] = Upload(owner, students, created.timestamp())
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError):
        return {}  # the folders are then graded under their own names
    return uploads
