"""Grading as a Python call."""

import logging
import os
from pathlib import Path

from grader import machine
from grader.classroom.options import Options
from grader.classroom.update import updating
from grader.commands.grade_run import grade_pending
from grader.errors import UsageError
from grader.files import one_line
from grader.intake.collecting import collect
from grader.intake.hand_in import HandIn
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
    options = Options(
        [Path(path)],
        Path(out or ""),
        rubric=os.fspath(rubric) if rubric else None,
        corpus=Path(corpus) if corpus else None,
        limits={"cell_timeout": cell_timeout, "timeout": timeout, "memory": memory},
        trust=trust,
    )
    result = _into_folder(options) if out else _in_memory(options)
    return ShownResult.model_construct(**dict(result))


def _into_folder(options: Options) -> Result:
    isolation = choose_isolation(options.trust)
    with updating(options, logging.getLogger("grader").warning) as update:
        hand_in = _only(update.intake.hand_ins, options)
        with Launcher() as launcher:
            grade_pending(update, launcher, isolation)
        folder, _ = update.commit()
        return _with_doubts(folder.result(hand_in.id), hand_in)


def _in_memory(options: Options) -> Result:
    rubric = load_rubric(options.rubric).with_limits(**options.limits)
    intake = collect(options.paths, rubric.limits.upload, neighbours=options.trust)
    hand_in, isolation = _only(intake.hand_ins, options), choose_isolation(options.trust)
    text = corpus_for(rubric, options.corpus, options.paths)
    jobs = machine.default_jobs(rubric.limits.memory)
    with Launcher() as launcher:
        pipeline = Pipeline(rubric, text, launcher, isolation, private=options.paths, jobs=jobs)
        return _with_doubts(pipeline.grade(hand_in), hand_in)


def _only(hand_ins: list[HandIn], options: Options) -> HandIn:
    if len(hand_ins) > 1:
        raise UsageError(
            f"{options.paths[0]} holds {len(hand_ins)} submissions. Use the `grade` command for "
            "a class."
        )
    return hand_ins[0]


def _with_doubts(result: Result, hand_in: HandIn) -> Result:
    doubts = (f"{one_line(hand_in.id)}: {doubt}." for doubt in hand_in.doubts)
    return result.replace(notes=(*result.notes, *doubts))
