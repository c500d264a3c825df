"""Who handed in a file, from the name that a learning platform gave it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import yaml

from grader.files import decode
from grader.intake.entries import NOTEBOOK_SUFFIX
from grader.records.result import Student

DRAFT_WORDS = "draft|old|copy|untitled|scratch|template|backup|starter|tmp|temp|wip"
VERSION_WORDS = "final|fixed|new|revised|updated|corrected|resubmission|resubmit|version|v"
# What people call their own files. What is left of a name without these may be a person's.
FILE_WORDS = re.compile(
    rf"(?<![a-z])(?:(?:{DRAFT_WORDS}|{VERSION_WORDS}|step|part|task|assignment|homework|hw|lab|"
    r"notebooks?|models?|main|solutions?|tests?|notes|experiments?|extra|helpers?|utils?|src|code|"
    r"my|of|data|work|project|analysis|exploration|playground|plots?|run|credit|[bt]r?igrams?)"
    r"(?:[-_ ]?\d{1,2}(?!\d))?)+(?![a-z])"
)
CANVAS = re.compile(
    r"(?:(?P<first>LATE)_anon|(?P<name>.*?)(?P<late>_LATE|_late)?)"
    r"_(?P<user>[1-9]\d*|(?<=anon_)[A-Za-z0-9]+)_(?P<file>[1-9]\d*)_(?P<original>.+)"
)
MOODLE = re.compile(
    r"(?P<name>.+?)_(?P<user>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<original>.*)"
)
BLACKBOARD = re.compile(
    r"(?P<head>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<original>.+)|\.txt)"
)
BRIGHTSPACE = re.compile(
    r"(?P<user>\d+)-\d+ - (?P<name>.+?) - (?P<time>(?:(?! - ).)*\d{4}(?:(?! - ).)*)"
    r"(?: - (?P<original>.+))?"
)
GRADESCOPE_METADATA = "submission_metadata.yml"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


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
    scope: str = ""  # keeps apart the owners whom the rest cannot


def read_names(
    names: list[str], read: Callable[[str], bytes], alone: bool = True
) -> dict[str, Upload]:
    """The uploads among the names in one folder. `read` gives the file of that name.

    Anyone's file may look like Canvas's. Unless `alone`, it takes two students to believe it.
    """
    uploads = _gradescope(read(GRADESCOPE_METADATA)) if GRADESCOPE_METADATA in names else {}
    readers: list[Callable[[list[str]], dict[str, Upload]]] = [
        _moodle,
        lambda rest: _blackboard(rest, read),
        _brightspace,
        lambda rest: _canvas(rest, alone),
    ]
    for reader in readers:
        uploads |= reader([name for name in names if name not in uploads])
    return {name: uploads[name] for name in names if name in uploads}


def personal_parts(names: Iterable[str]) -> set[str]:
    """What in these names of files or folders may tell people apart."""
    lower = {name.lower() for name in names}
    # `ada-1` beside `ada` is a copy, but `student-1` and `student-2` are two people.
    bare = {copy if (copy := re.sub(r" ?\(\d+\)$|-\d$", "", n)) in lower else n for n in lower}
    return {re.sub(r"[\W_]", "", FILE_WORDS.sub("", name)) for name in bare} - {""}


def without_version(name: str) -> str:
    """The same for `step1.ipynb`, `Step1 (2).ipynb`, `step1-1.ipynb` and `step1_v2.zip`."""
    stem = re.sub(r"\.(zip|py)$", "", NOTEBOOK_SUFFIX.sub("", name.lower()))
    return re.sub(rf"(?<![a-z])({VERSION_WORDS})\d*(?![a-z])|\(\d+\)|-\d\d?$|[\W_]", "", stem)


def _matches(pattern: re.Pattern[str], names: list[str]) -> dict[str, re.Match[str]]:
    return {name: found for name in names if (found := pattern.fullmatch(name))}


def _canvas(names: list[str], alone: bool) -> dict[str, Upload]:
    found = _matches(CANVAS, names)
    work = [each for each in found.values() if re.search(r"\.(ipynb|zip|py)", each[0], re.I)]
    # Canvas never gives two files one number, so these are names that only look like its own.
    originals = {(each["file"], without_version(each["original"])) for each in found.values()}
    if len({each["file"] for each in found.values()}) * 2 <= len(originals):
        return {}
    owners = {each["user"] if each["name"] in (None, "anon") else each["name"] for each in work}
    people = [owner for owner in owners if not owner or personal_parts([owner])]
    notebooks = {without_version(each["original"]) for each in work if ".ipynb" in each[0]}
    # In `cs_1_501_ada` and `cs_1_502_bob`, the people are at the end.
    if len(people) < 2 and not (alone and people and len(personal_parts(notebooks)) < 2):
        return {}
    return {
        name: Upload(
            f"{each['name'] or 'anon'}_{each['user']}",
            (Student(name=each["name"] or "anon", ids=(each["user"],)),),
            int(each["file"]),
            # A module must get its name back to be imported.
            re.sub(r"-\d{1,2}(?=\.py$)", "", each["original"]),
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


def _blackboard(names: list[str], read: Callable[[str], bytes]) -> dict[str, Upload]:
    found = _matches(BLACKBOARD, names)
    # Both the title and a username may hold underscores. The title is what all the names share.
    heads = [each["head"].split("_") for each in found.values()]
    shared = 1
    while heads and all(
        len(head) > shared + 1 and head[shared] == heads[0][shared] for head in heads
    ):
        shared += 1
    # A receipt says it outright.
    signed = {
        each["head"]: Student(name=line[1], ids=(line[2],))
        for name, each in found.items()
        if not each["original"]
        and (line := re.match(r"Name: (.+) \((\S+)\)", decode(read(name)[:1000])))
        and each["head"].endswith(f"_{line[2]}")
    }
    uploads = {}
    for name, each in found.items():
        user = "_".join(each["head"].split("_")[shared:])
        student = signed.get(each["head"]) or Student(name=user, ids=(user,))
        uploads[name] = Upload(
            student.ids[0],
            (student,),
            int(each["time"].replace("-", "")),
            each["original"] or "",
            receipt=not each["original"],
            scope=each["head"],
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
    """`Mar 29, 2018 105 PM` or `29 March 2018 1305` as a number. 0 in another language."""
    text = written.lower().replace(".", "")
    clock = re.search(r"\b(\d{4})\D+(\d\d?)[:_]?(\d\d)\s*([ap]m)?$", text)
    month = next((at for at, name in enumerate(MONTHS, 1) if name in text), 0)
    if not (clock and month and (day := re.search(r"\d+", text[: clock.start()]))):
        return 0
    hour = int(clock[2]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[2])
    return int(f"{clock[1]}{month:02}{int(day[0]):02}{hour:02}{clock[3]}")


def _gradescope(metadata: bytes) -> dict[str, Upload]:
    """A folder whose record cannot be read is left to be graded under its own name."""
    try:
        content: Any = yaml.load(decode(metadata), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError:
        return {}
    uploads = {}
    for folder, details in content.items() if isinstance(content, dict) else ():
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            students = tuple(
                Student(
                    name=each[":name"],
                    ids=tuple(filter(None, (each.get(":sid"), each.get(":email")))),
                )
                for each in sorted(details[":submitters"], key=lambda each: each[":name"])
            )
            created = datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", details[":created_at"]))
            uploads[folder] = Upload(
                "_".join((students[0].name, *students[0].ids[:1])),
                students,
                created.timestamp(),
                scope="" if students[0].ids else folder,
            )
    return uploads
