"""Reads the people in a roster or a gradebook."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from grader.classroom.spreadsheet import Sheet, fold, read_sheet
from grader.errors import UsageError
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
        if sheet.surplus(row):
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
