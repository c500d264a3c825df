"""Grading as a Python call."""

import os
from pathlib import Path

from grader import machine
from grader.cache import Cache
from grader.errors import UsageError
from grader.examiner import Conditions, Examiner
from grader.intake.hand_ins import collect
from grader.pipeline import corpus_for, grade_hand_in
from grader.report.pages import Pages
from grader.result import Result
from grader.rubric_file import load_rubric
from grader.run.isolation import choose_isolation
from grader.run.launcher import Launcher

StrPath = str | os.PathLike[str]


def grade(
    path: StrPath,
    *,
    corpus: StrPath | None = None,
    rubric: StrPath | None = None,
    out: StrPath | None = None,
    trust: bool = False,
    cell_timeout: float | None = None,
    timeout: float | None = None,
    memory: str | int | None = None,
) -> Result:
    """Grade one saved notebook, zip or `.py` export. The options are those of the command.

    Nothing is written unless `out` is given. A file that cannot be graded gives a result whose
    score is None. A wrong call or a wrong rubric raises `grader.errors.GraderError`.
    """
    file, folder = Path(path), Path(out) if out else None
    rules = load_rubric(os.fspath(rubric) if rubric else None).with_limits(
        cell_timeout=cell_timeout, timeout=timeout, memory=memory
    )
    hand_ins = collect([file], rules.limits.upload, folder).hand_ins
    if len(hand_ins) > 1:
        raise UsageError(
            f"{file} holds {len(hand_ins)} submissions. Use the `grade` command for a class."
        )
    jobs = machine.default_jobs(rules.limits.memory)
    conditions = Conditions(choose_isolation(trust), (file, *filter(None, [folder])), jobs)
    text = corpus_for(rules, Path(corpus) if corpus else None, [file])
    with Launcher() as launcher:
        examiner = Examiner(rules, text, conditions, Cache(folder and folder / ".cache"), launcher)
        result = grade_hand_in(hand_ins[0], examiner)
    if folder:
        Pages(rules).write(result, folder)
    return result
