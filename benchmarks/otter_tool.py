"""otter-grader's `grade_submission`, without Docker."""

import json
import zipfile
from pathlib import Path

import nbformat

from benchmarks.assignment import TESTS, TEXT, errors_of_run, temporary_files_in, unexecuted
from benchmarks.environment import PYTHON, variables
from benchmarks.rows import Row, read
from benchmarks.tool import Command, Outcome

WORKER = Path(__file__).resolve().with_name("otter_worker.py")


class Otter:
    name = "otter"

    def __init__(self, corpus: Path, folder: Path) -> None:
        self.env = variables(folder / "home")
        self.autograder = folder / "autograder.zip"
        # The parts of `otter generate`'s archive that are read without Docker.
        with zipfile.ZipFile(self.autograder, "w") as archive:
            archive.writestr("otter_config.json", "{}")
            archive.write(corpus, f"files/{TEXT}")  # otter puts it beside each notebook
            for name, condition in TESTS.items():
                case = {"code": f">>> assert {condition}\n", "hidden": False, "locked": False}
                suite = {"type": "doctest", "cases": [case]}
                test = {"name": name, "points": 1, "suites": [suite]}
                archive.writestr(f"tests/{name}.py", f"OK_FORMAT = True\ntest = {test!r}\n")

    def prepare(self, row: Row, folder: Path) -> list[Command]:
        for student, notebook in row.notebooks.items():
            nbformat.write(unexecuted(notebook), folder / f"{student}.ipynb")
        env = self.env | temporary_files_in(folder)
        worker = Command([PYTHON, "-P", WORKER, self.autograder, folder], folder, env)
        return [worker] * min(row.jobs or 1, len(row.notebooks))

    def outcome(self, student: str, folder: Path) -> Outcome:
        score = json.loads((folder / student / "score.json").read_text())
        return Outcome(score, errors_of_run(read(folder / student / "executed.ipynb")))
