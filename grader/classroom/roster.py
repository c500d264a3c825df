"""The people in a roster or a gradebook, and which hand-in is whose."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from grader.classroom.spreadsheet import Sheet, fold, read_sheet
from grader.errors import UsageError
from grader.intake.hand_in import HandIn
from grader.records.result import Student

# In the order in which they are tried.
ID_COLUMNS = (
    *("id", "identifier", "username", "userid", "orgdefinedid", "sid", "studentid", "sisuserid"),
    *("sisloginid", "loginid", "login", "netid", "idnumber", "studentnumber", "email"),
    *("emailaddress", "emailadresse", "adressedecourriel", "direcciondecorreo", "submission"),
    *("identifiant", "identificador"),
)
NAME_COLUMNS = (
    *("student", "name", "fullname", "studentname"),
    *("vollstandigername", "nomcomplet", "nombrecompleto"),
)
FIRST_NAME = ("firstname", "givenname", "first", "vorname")
LAST_NAME = ("lastname", "surname", "familyname", "last", "nachname")
# What else a row may say of a student, by the headers that say it.
DETAILS = {
    "group": ("group", "groupname", "team", "gruppe", "groupe", "grupo"),
    "status": ("status",),
    "lateness": ("latenesshms",),
    "handed_in": ("lastmodifiedsubmission", "submissiontime", "submittedat", "handedin"),
    "due": ("extension", "extensionduedate", "duedate", "due"),
}
MOST_WORDS = 12  # of a name
# Rows that Canvas adds, and those that people add.
NOT_PEOPLE = ("pointspossible", "studenttest", "teststudent", "total", "average", "mean")


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    ids: dict[str, str]  # by column
    line: int
    details: dict[str, str] = field(default_factory=dict)  # by the keys of DETAILS

    @cached_property
    def student(self) -> Student:
        return Student(name=self.name, ids=tuple(dict.fromkeys(self.ids.values())))


def read_people(path: Path) -> tuple[Sheet, list[Person]]:
    known = {*ID_COLUMNS, *NAME_COLUMNS, *LAST_NAME}
    sheet = read_sheet(
        path, lambda header: bool(header & known), "a column such as Name, ID, Username or Email"
    )
    columns = {name: at for name in ID_COLUMNS if (at := sheet.column(name)) is not None}
    split = [at for names in (FIRST_NAME, LAST_NAME) if (at := sheet.column(*names)) is not None]
    whole = sheet.column(*NAME_COLUMNS)
    name_at = split if len(split) == 2 or whole is None else [whole]
    more = {key: at for key, names in DETAILS.items() if (at := sheet.column(*names)) is not None}
    people = []
    for line, row in sheet.rows:
        if any(cell.strip() for cell in row[len(sheet.header) :]):
            raise sheet.too_many_cells(line)
        ids = {column: row[at].strip() for column, at in columns.items() if row[at].strip()}
        for value in ids.values():
            if re.fullmatch(r"\d[.,]\d+E\+\d+", value, re.I):
                raise sheet.error(
                    line, f"A spreadsheet has rounded the id {value}. Export the file again."
                )
        name = " ".join(word for at in name_at for word in row[at].split())
        name = name if fold(name) else next(iter(ids.values()), "")
        if fold(name) not in ("", *NOT_PEOPLE):
            details = {key: row[at].strip() for key, at in more.items()}
            people.append(Person(name, ids, line, details))
    if not people:
        raise UsageError(f"{path} has a header, but no students.")
    return sheet, people


def id_key(text: str) -> str:
    """The same for `#0042`, `42.0` and `42`, and for `Participant 7` in any language."""
    text = text.strip().lstrip("#'").casefold()
    if number := re.fullmatch(r"0*(\d+)([.,]0+)?", text):
        return number[1]
    if participant := re.fullmatch(r"(?:particip|teilnehm|deelnem|partecip)\D*(\d+)", text):
        return f"participant {participant[1]}"
    return unicodedata.normalize("NFC", text)


def name_keys(name: str) -> set[str]:
    """The same for `Ada Lovelace`, `Lovelace, Ada` and Canvas's `lovelaceada`."""
    words = _words(name)[:MOST_WORDS]
    return {"".join(words[at:] + words[:at]) for at in range(len(words))}


def _words(name: str) -> list[str]:
    return [folded for word in re.split(r"[\s,_]+", name) if (folded := fold(word))]


def recognizer(people: list[Person]) -> Callable[[str], bool]:
    """Whether a file's or folder's name is that of somebody here. It may not be `1` or `2`."""
    ids = {key for person in people for id_ in person.ids.values() for key in _id_keys(id_)}
    names = {key for person in people for key in name_keys(person.name)}
    return lambda name: (
        bool(people) and len(name) > 1 and (id_key(name) in ids or fold(name) in names)
    )


def _id_keys(id_: str) -> list[str]:
    """An email address also stands for its first part."""
    return [id_key(id_), id_key(id_.partition("@")[0])] if id_ else []


def match(people: list[Person], hand_ins: list[HandIn]) -> dict[Person, HandIn]:
    """By ids, names and groups. Whatever fits two people, or two hand-ins, matches nobody."""
    if not people:
        return {}
    matcher = _Matcher(people, hand_ins)
    groups = matcher.take_groups()
    for column in ID_COLUMNS:
        keys = {person: _id_keys(person.ids[column]) for person in people if column in person.ids}
        matcher.pair(keys, lambda student: map(id_key, student.ids))
    matcher.pair_by_name()
    return groups | matcher.matched


class _Matcher:
    def __init__(self, people: list[Person], hand_ins: list[HandIn]) -> None:
        self.people = people
        self.matched: dict[Person, HandIn] = {}
        authors = (
            (student, hand_in)
            for hand_in in hand_ins
            for student in hand_in.students or (Student(name=hand_in.id, ids=(hand_in.id,)),)
        )
        self._open = dict(enumerate(authors))
        self._everyone = len(self._open)
        self._names = {person: name_keys(person.name) for person in people}
        self._listed = {key for keys in self._names.values() for key in keys}

    def take_groups(self) -> dict[Person, HandIn]:
        """The members of each group that a platform's hand-in is named after."""
        members, named = defaultdict(list), defaultdict(list)
        for person in self.people:
            if group := person.details.get("group"):
                members[fold(group)].append(person)
        for at, (student, hand_in) in self._open.items() if members else ():
            if hand_in.students and (key := fold(student.name)) in members:
                named[key].append(at)
        found = {}
        for key, (at, *rivals) in named.items():
            if not rivals:
                found.update(dict.fromkeys(members[key], self._open[at][1]))
            for each in (at, *rivals):
                if _is_numbered(self._open[each][0]):  # the group's number, and nobody's own
                    del self._open[each]
        return found

    def pair(
        self, keys: Mapping[Person, Iterable[str]], of_student: Callable[[Student], Iterable[str]]
    ) -> None:
        by_key = defaultdict(set)
        for at, (student, _) in self._open.items() if keys else ():
            for key in of_student(student):
                by_key[key].add(at)
        fits = {
            person: {
                at
                for key in own
                for at in by_key.get(key, ())
                if not self._is_someone_else(person, self._open[at][0])
            }
            for person, own in keys.items()
            if person not in self.matched
        }
        claims = defaultdict(list)
        for person, found in fits.items():
            for at in found:
                claims[at].append(person)
        for at, (first, *others) in claims.items():
            # The same row twice is one person.
            if all(each.student == first.student for each in others) and len(fits[first]) == 1:
                self.matched.update(dict.fromkeys((first, *others), self._open.pop(at)[1]))

    def pair_by_name(self) -> None:
        """Where the platform's ids are in the sheet, one that is not there is not a namesake's."""
        by_id = sum(bool(each.students) for each in self.matched.values())
        ids_work = 2 * by_id >= min(self._everyone, len(self.people))
        kinds = {"@" in id_ for person in self.people for id_ in person.ids.values()}

        def keys(student: Student) -> set[str]:
            would_be_there = any(
                ("@" in id_) in kinds for id_ in student.ids if id_ != student.name
            )
            return set() if ids_work and would_be_there else name_keys(student.name)

        self.pair(self._names, keys)

    def _is_someone_else(self, person: Person, student: Student) -> bool:
        """A platform's number may equal a row number, or another kind of id, by chance."""
        if student.name in student.ids or fold(student.name) in self._names[person]:
            return False  # the first is a username or a file's name
        # Moodle numbers its groups as it does its participants.
        may_be_group = _is_numbered(student) and not is_participant(f"{student.name} 1")
        if person.name in person.ids.values():
            return may_be_group and "group" in person.details
        if name_keys(student.name) & self._listed:
            return True
        # Names in two encodings cannot be compared.
        garbled = all(re.search(r"[^ -~]|\?", name) for name in (person.name, student.name))
        if not may_be_group or (garbled and not person.details.get("group")):
            return False
        return not set(_words(person.name)) & set(_words(student.name))


def is_participant(id_: str) -> bool:
    return id_key(id_).startswith("participant ")


def _is_numbered(student: Student) -> bool:
    return any(map(is_participant, student.ids))
