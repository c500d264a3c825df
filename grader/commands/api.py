"""Grading as a Python call."""

import os
from pathlib import Path

from grader import machine
from grader.errors import UsageError
from grader.intake.hand_ins import collect
from grader.pipeline import Pipeline, corpus_for
from grader.records.result import Result
from grader.report.pages import Pages
from grader.rubric.loading import load_rubric
from grader.run.isolation import choose_isolation
from grader.run.launcher import Launcher

StrPath = str | os.PathLike[str]


class ShownResult(Result):
    """A result that a notebook displays as its report, and that prints as its feedback."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": Pages().embedded(self)}

    def __str__(self) -> str:
        return Pages().terminal(self)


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
    isolation = choose_isolation(trust)
    text = corpus_for(rules, Path(corpus) if corpus else None, [file])
    with Launcher() as launcher:
        cache, private = folder and folder / ".cache", (file, *filter(None, [folder]))
        result = Pipeline(
            rules, text, launcher, isolation, cache=cache, private=private, jobs=jobs
        ).grade(hand_ins[0])
    if folder:
        Pages(rules).write(result, folder)
    return ShownResult.model_construct(**dict(result))
