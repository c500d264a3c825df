"""Which hand-in is whose: by a row of the roster, or by an id or a name that somebody typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from grader.classroom.roster import ID_COLUMNS, Person
from grader.classroom.spreadsheet import fold
from grader.intake.hand_in import HandIn
from grader.records.result import Student

Matches = dict[Person, HandIn]
MOST_WORDS = 12  # of a name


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


class Owners:
    """Finds a student's submission from an id or a name, as an instructor types it."""

    def __init__(self, submissions: Iterable[tuple[str, Iterable[Student]]]) -> None:
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for submission, students in submissions:
            self._by_id[id_key(submission)].add(submission)
            self._by_name[fold(submission)].add(submission)
            for student in students:
                for key in map(id_key, student.ids):
                    self._by_id[key].add(submission)
                    self._by_id[key.removeprefix("participant ")].add(submission)
                for key in name_keys(student.name):
                    self._by_name[key].add(submission)

    def of(self, student: str) -> set[str]:
        named = {id_ for key in name_keys(student) for id_ in self._by_name.get(key, ())}
        found = self._by_id.get(id_key(student)) or named
        return {student} if student in found else found


def members_of(*matches: Matches) -> defaultdict[str, list[Person]]:
    """By submission id, the people who were matched with it."""
    members = defaultdict(list)
    for matched in matches:
        for person, hand_in in matched.items():
            members[hand_in.id].append(person)
    return members


def students_of(people: Iterable[Person]) -> tuple[Student, ...]:
    """The same row twice is one student."""
    return tuple(dict.fromkeys(person.student for person in people))


def match(people: list[Person], hand_ins: list[HandIn]) -> Matches:
    """By ids, names and groups. Whatever fits two people, or two hand-ins, matches nobody."""
    if not people:
        return {}
    matcher = _Matcher(people, hand_ins)
    groups = matcher.take_groups()
    for column in ID_COLUMNS:
        keys = {person: _id_keys(person.ids[column]) for person in people if column in person.ids}
        if keys:
            matcher.pair(keys, lambda student: map(id_key, student.ids))
    matcher.pair_by_name()
    return groups | matcher.matched


class _Matcher:
    def __init__(self, people: list[Person], hand_ins: list[HandIn]) -> None:
        self.people = people
        self.matched: Matches = {}
        authors = (
            (student, hand_in)
            for hand_in in hand_ins
            for student in hand_in.students or (Student(name=hand_in.id, ids=(hand_in.id,)),)
        )
        self._open = dict(enumerate(authors))
        self._everyone = len(self._open)
        self._names = {person: name_keys(person.name) for person in people}
        self._listed = {key for keys in self._names.values() for key in keys}

    def take_groups(self) -> Matches:
        """The members of each group that a platform's hand-in is named after."""
        members, named = defaultdict(list), defaultdict(list)
        for person in self.people:
            if group := person.details.get("group"):
                members[fold(group)].append(person)
        for at, (student, hand_in) in self._open.items():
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
        for at, (student, _) in self._open.items():
            for key in of_student(student):
                by_key[key].add(at)
        fits, claims = {}, defaultdict(list)
        for person, own in keys.items():
            if person in self.matched:
                continue
            found = {at for key in own for at in by_key.get(key, ())}
            fits[person] = [at for at in found if not self._is_another(person, self._open[at][0])]
            for at in fits[person]:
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

    def _is_another(self, person: Person, student: Student) -> bool:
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
