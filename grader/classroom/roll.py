"""Who is in a class: its hand-ins, the rows of the roster that are theirs, and the absent."""

from collections import Counter
from functools import cached_property

from grader.classroom.gradebook import read_gradebook
from grader.classroom.late import lateness
from grader.classroom.matching import Matches, Owners, match, members_of, students_of
from grader.classroom.record import ClassRecord, Store
from grader.classroom.roster import Person, read_people
from grader.classroom.spreadsheet import fold
from grader.files import one_line
from grader.intake.hand_in import HandIn, plain
from grader.intake.ids import unused_ids
from grader.intake.kept import restore
from grader.records.result import Student
from grader.rubric.schema import Rubric


class Roll:
    def __init__(self, store: Store, record: ClassRecord, rubric: Rubric) -> None:
        settings = record.settings
        self.record, self.rubric = record, rubric
        everyone = [restore(each.hand_in, store.copies) for each in record.graded.values()]
        self.hand_ins = [each for each in everyone if not record.graded[each.id].removed]
        self._removed = [each for each in everyone if record.graded[each.id].removed]
        self.gradebook, booked = None, []
        if settings.gradebook:
            self.gradebook = read_gradebook(store.path(settings.gradebook), settings.column, rubric)
            booked = self.gradebook.people
        self.people = read_people(store.path(settings.roster))[1] if settings.roster else booked
        self.matched = match(self.people, self.hand_ins)
        self.in_gradebook = match(booked, self.hand_ins) if settings.roster else self.matched
        self.lateness = lateness(self.hand_ins, [self.matched, self.in_gradebook], rubric)
        # Each has an empty hand-in, so that they can be given a grade.
        self.absent = _empty_hand_ins([p for p in self.people if p not in self.matched], everyone)
        self.absent_in_gradebook = self.absent
        if settings.roster:
            left = [person for person in booked if person not in self.in_gradebook]
            self.absent_in_gradebook = match(left, list(self.empty.values()))

    @cached_property
    def empty(self) -> dict[str, HandIn]:
        return {each.id: each for each in self.absent.values()}

    @cached_property
    def rostered(self) -> dict[str, tuple[Student, ...]]:
        """By submission id, its students as the roster has them."""
        members = members_of(self.matched, self.absent)
        return {id_: students_of(people) for id_, people in members.items()}

    def attempt(self, id_: str) -> int:
        return self.record.graded[id_].attempt if id_ in self.record.graded else 0

    def owners(self, student: str) -> set[str]:
        """The submissions that an id or a name may stand for."""
        if student in self.record.graded or student in self.empty:
            return {student}
        return self._owners.of(student) or self._owners_of(self._removed).of(student)

    @cached_property
    def _owners(self) -> Owners:
        return self._owners_of([*self.hand_ins, *self.empty.values()])

    def _owners_of(self, hand_ins: list[HandIn]) -> Owners:
        return Owners(
            (each.id, (*each.students, *self.rostered.get(each.id, ()))) for each in hand_ins
        )


def _empty_hand_ins(people: list[Person], others: list[HandIn]) -> Matches:
    """The id is one that still means this student once they have handed something in."""
    students = students_of(people)
    names = Counter(fold(student.name) for student in students)
    names.update(fold(each.name) for other in others for each in other.students)
    wanted = []
    for student in students:
        has_namesake = names[fold(student.name)] > 1
        name = student.ids[0] if has_namesake and student.ids else student.name
        wanted.append(plain(one_line(name), ""))
    ids = unused_ids(wanted, [other.id for other in others])
    empty = {
        each: HandIn(id=id_, label="", students=(each,))
        for each, id_ in zip(students, ids, strict=True)
    }
    return {person: empty[person.student] for person in people}
