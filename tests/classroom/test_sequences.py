"""Any sequence of commands, killed anywhere, loses no student, no override and no file."""

import hashlib
import os
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from stub_grading import grade, save, scores, table, work

from grader.classroom.folder import ClassFolder
from grader.classroom.overrides import Decision

OUT = Path("graded")
FIRST = ("ada", "bao")
students = st.sampled_from(["ada", "bao", "Lee", "LEE"])
points = st.integers(0, 10)
actions = st.one_of(
    st.tuples(st.just("hand_in"), students, st.integers(0, 2)),
    st.tuples(st.sampled_from(["type_override", "name_overrides", "review"]), students, points),
    st.tuples(st.just("change_rubric"), st.sampled_from([14, 20, 30])),
)
# The number of files that are written before the kill, if there is one.
steps = st.lists(st.tuples(actions, st.none() | st.integers(0, 16)), min_size=3, max_size=7)


class Killed(BaseException):
    pass


class Course:
    """Does what an instructor does, and keeps its own account of what must come of it."""

    def __init__(self):
        self.versions, self.overrides = dict.fromkeys(FIRST, 0), {}
        self.ids = {name: name for name in self.versions}
        self.counts, self.files, self.typed = 14, set(), set()
        self.numbers, self.started = count(), False
        save("rubric.yaml", "extends: default\n")
        grade(*(self._notebook(name, 0) for name in self.versions), "--rubric=rubric.yaml")
        self.started = True

    def hand_in(self, name, version):
        path, self.versions[name] = self._notebook(name, version), version

        def command():
            [self.ids[name]] = grade(path).graded

        return command

    def type_override(self, name, points):
        if self._is_new_row(name, points):
            path = OUT / "overrides.csv"
            before = path.read_bytes() if path.exists() else b"student,check,points\n"
            save(path, before + f"{self.ids[name]},loss,{points}\n".encode())
        return grade

    def name_overrides(self, name, points):
        if not self._is_new_row(name, points):
            return grade
        text = f"student,check,points\n{self.ids[name]},loss,{points}\n"
        path = save(f"overrides-{next(self.numbers)}.csv", text)
        return lambda: grade("--overrides", path)

    def review(self, name, points):
        if name not in self.ids:
            return grade
        self.overrides[name, self.versions[name]] = points

        def command():
            folder = ClassFolder.open(OUT)
            folder.decide([Decision(self.ids[name], "loss", points)])
            folder.write_class_files()

        return command

    def change_rubric(self, counts):
        self.counts = counts
        save("rubric.yaml", f"extends: default\nchecks: {{counts: {{points: {counts}}}}}\n")
        return grade

    def check(self):
        expected = {
            self.ids[name]: 81
            + self.counts
            + self.overrides.get((name, version), 10 * (version == 2))
            for name, version in self.versions.items()
        }
        assert scores() == expected
        assert {row["submission"] for row in table(OUT / "inputs.csv")} == expected.keys()
        folder = ClassFolder.open(OUT)
        for name, id_ in self.ids.items():
            made = {points for (who, _), points in self.overrides.items() if who == name}
            assert made <= {each.points for each in folder.decisions(id_)}
        assert self.files <= {each.name for each in (OUT / ".record/copies").rglob("*")}

    def _notebook(self, name, version):
        """Only version 2 gets the loss right."""
        content = work(*["loss"] * (version < 2), mark=f"{name} {version}")
        self.files.add(hashlib.sha256(content).hexdigest())
        # Those of the first command are known by their names, and the others by their places.
        folder = f"from-{next(self.numbers)}" if self.started and name in FIRST else "in"
        return save(
            f"{folder}/{name}.ipynb" if name in FIRST else f"{name}-mail/{name}.ipynb", content
        )

    def _is_new_row(self, name, points):
        """The same row again would be the one for an earlier attempt."""
        if name not in self.ids or (name, points) in self.typed:
            return False
        self.typed.add((name, points))
        self.overrides[name, self.versions[name]] = points
        return True


def killed_after(writes, command):
    replace, done = os.replace, count()

    def counted(source, target):
        if next(done) >= writes:
            raise Killed
        replace(source, target)

    with patch("os.replace", counted), suppress(Killed):
        command()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(steps)
def test_nothing_is_lost(tmp_path_factory, steps):
    with chdir(tmp_path_factory.mktemp("course")):
        course = Course()
        for (action, *arguments), writes in steps:
            command = getattr(course, action)(*arguments)
            if writes is not None:
                before = set(course.ids.values())
                killed_after(writes, command)
                assert before <= {row.id for row in ClassFolder.open(OUT).rows()}
            command()
            course.check()
