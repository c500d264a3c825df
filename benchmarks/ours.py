"""Our grader, as a user calls it: every defence on, and a cold cache."""

import json
import sysconfig
from pathlib import Path

import nbformat

from benchmarks.errors import BenchmarkError
from benchmarks.rows import Row
from benchmarks.tool import Command, Outcome


class Ours:
    def __init__(self, corpus: Path, earlier: Path | None = None) -> None:
        self.name, self.corpus = "earlier" if earlier else "ours", corpus
        self.grade = earlier or Path(sysconfig.get_path("scripts")) / "grade"

    def prepare(self, row: Row, folder: Path) -> list[Command]:
        paths = [folder / f"{student}.ipynb" for student in row.notebooks]
        for path, notebook in zip(paths, row.notebooks.values(), strict=True):
            nbformat.write(notebook, path)
        text = (
            ["--rubric", "names", "--corpus", row.names] if row.names else ["--corpus", self.corpus]
        )
        jobs = ["--jobs", str(row.jobs)] if row.jobs else []
        return [Command([self.grade, *paths, *text, "--out", "out", *jobs], folder)]

    def outcome(self, student: str, folder: Path) -> Outcome:
        result = json.loads((folder / "out" / student / "result.json").read_text())
        problems = result["problems"]
        if result["score"] is None or any(problem["kind"] == "grader" for problem in problems):
            raise BenchmarkError(f"no score: {problems}")
        return Outcome(result["score"], [problem["message"] for problem in problems])
