"""Finds a student's submission from an id or a name, as an instructor types it."""

from collections import defaultdict
from collections.abc import Iterable

from grader.classroom.roster import id_key, name_keys
from grader.classroom.spreadsheet import fold
from grader.records.result import Student


class Owners:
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
