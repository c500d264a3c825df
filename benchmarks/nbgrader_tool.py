"""`nbgrader autograde`, on a course that is already set up."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from benchmarks.assignment import TESTS, TEXT, errors_of_run, temporary_files_in, unexecuted
from benchmarks.environment import ROOT, set_up, variables
from benchmarks.errors import BenchmarkError
from benchmarks.rows import Row, add_cell, read
from benchmarks.tool import Command, Outcome

PROGRAM = ROOT / "bin" / "nbgrader"
ASSIGNMENT = "bigram"
NOTEBOOK = "task.ipynb"
# Our limit for a cell; its default of 30 s could cut the pair loop short.
CONFIG = "c = get_config()\nc.Execute.timeout = 180\n"
SCORE = """
    SELECT sum(grade.auto_score) FROM grade
    JOIN submitted_notebook AS notebook ON notebook.id = grade.notebook_id
    JOIN submitted_assignment AS submission ON submission.id = notebook.assignment_id
    WHERE submission.student_id = ?
"""


class Nbgrader:
    name = "nbgrader"

    def __init__(self, corpus: Path, folder: Path) -> None:
        self.env = variables(folder / "home")
        self.course = folder / "course"
        source = self.course / "source" / ASSIGNMENT
        source.mkdir(parents=True)
        shutil.copyfile(corpus, source / TEXT)  # nbgrader puts it beside each notebook
        nbformat.write(with_tests(nbformat.v4.new_notebook()), source / NOTEBOOK)
        (self.course / "nbgrader_config.py").write_text(CONFIG)
        set_up([PROGRAM, "generate_assignment", ASSIGNMENT], self.course, self.env)

    def prepare(self, row: Row, folder: Path) -> list[Command]:
        # It has no jobs option. A course for each process spares them a shared database lock.
        jobs = min(row.jobs or 1, len(row.notebooks))
        courses = [shutil.copytree(self.course, folder / f"course{n}") for n in range(jobs)]
        for n, (student, notebook) in enumerate(row.notebooks.items()):
            submitted = courses[n % jobs] / "submitted" / student / ASSIGNMENT
            submitted.mkdir(parents=True)
            nbformat.write(with_tests(notebook), submitted / NOTEBOOK)
        env = self.env | temporary_files_in(folder)
        return [Command([PROGRAM, "autograde", ASSIGNMENT], course, env) for course in courses]

    def outcome(self, student: str, folder: Path) -> Outcome:
        course = next(folder.glob(f"course*/submitted/{student}")).parents[1]
        errors = errors_of_run(read(course / "autograded" / student / ASSIGNMENT / NOTEBOOK))
        with closing(sqlite3.connect(course / "gradebook.db")) as gradebook:
            (score,) = gradebook.execute(SCORE, [student]).fetchone()
        if score is None:
            raise BenchmarkError("no score in the gradebook")
        return Outcome(score, errors)


def with_tests(notebook: NotebookNode) -> NotebookNode:
    notebook = unexecuted(notebook)
    flags = {"grade": True, "locked": True, "solution": False, "task": False, "schema_version": 3}
    for name, condition in TESTS.items():
        metadata = {**flags, "grade_id": name, "points": 1}
        add_cell(notebook, len(notebook.cells), f"assert {condition}", nbgrader=metadata)
    return notebook
