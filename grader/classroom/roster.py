"""The people in a roster or a gradebook, and which hand-in is whose."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.spreadsheet import Sheet, fold, read_sheet
from grader.errors import UsageError
from grader.intake.hand_ins import HandIn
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
# Rows that Canvas adds, and those that people add.
NOT_PEOPLE = ("pointspossible", "studenttest", "teststudent", "total", "average", "mean")


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    ids: dict[str, str]  # by column
    line: int

    @property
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
        name = name or next(iter(ids.values()), "")
        if fold(name) not in ("", *NOT_PEOPLE):
            people.append(Person(name, ids, line))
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
    words = _words(name)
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
    """By ids first, then by name. Whatever fits two people, or two hand-ins, matches nobody."""
    authors = {
        (at, student): hand_in
        for at, hand_in in enumerate(hand_ins)
        for student in hand_in.students or (Student(name=hand_in.id, ids=(hand_in.id,)),)
    }
    everyone = len(authors)
    names = {person: name_keys(person.name) for person in people}
    listed = {key for keys in names.values() for key in keys}
    matched: dict[Person, HandIn] = {}

    def is_someone_else(person: Person, student: Student) -> bool:
        """A platform's number may equal a row number, or another kind of id, by chance."""
        own = name_keys(student.name)
        if own & names[person] or person.name in person.ids.values():
            return False
        if student.name in student.ids:  # a username or a file's name
            return False
        # Moodle numbers its groups as it does its participants.
        numbered = any(id_key(each).startswith("participant ") for each in student.ids)
        if numbered and not id_key(f"{student.name} 1").startswith("participant "):
            return not set(_words(person.name)) & set(_words(student.name))
        return bool(own & listed)

    def pair(
        of_person: Callable[[Person], Iterable[str]], of_student: Callable[[Student], Iterable[str]]
    ) -> None:
        by_key = defaultdict(set)
        for author in authors:
            for key in of_student(author[1]):
                by_key[key].add(author)
        fits = {
            person: {
                author
                for key in of_person(person)
                for author in by_key.get(key, ())
                if not is_someone_else(person, author[1])
            }
            for person in people
            if person not in matched
        }
        claims = defaultdict(list)
        for person, found in fits.items():
            for author in found:
                claims[author].append(person)
        for author, claimants in claims.items():
            # The same row twice is one person.
            if len({each.student for each in claimants}) == 1 and len(fits[claimants[0]]) == 1:
                matched.update(dict.fromkeys(claimants, authors.pop(author)))

    for column in [each for each in ID_COLUMNS if any(each in person.ids for person in people)]:

        def keys(person: Person, column: str = column) -> list[str]:
            value = person.ids.get(column)
            return [id_key(value), id_key(value.partition("@")[0])] if value else []

        pair(keys, lambda student: map(id_key, student.ids))
    # Where the platform's ids are in the sheet, one that is not there is not a namesake's.
    ids_work = 2 * sum(bool(each.students) for each in matched.values()) >= min(
        everyone, len(people)
    )
    pair(
        names.__getitem__,
        lambda student: (
            ()
            if ids_work and student.ids and student.ids != (student.name,)
            else name_keys(student.name)
        ),
    )
    return matched
