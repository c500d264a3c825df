"""Adds to a scored result what the judge has no part in: the notebook, and written questions."""

from collections.abc import Sequence

from grader.files import printable
from grader.intake.notebook import Notebook
from grader.records.result import Cell, CheckResult, Question, Result
from grader.report.answers import likeliest_answers
from grader.rubric.schema import Criterion, Rubric

LONGEST_OUTPUT = 3_000
LONGEST_OUTPUTS = 100_000
LONGEST_PROSE = 200_000


def with_notebook(
    result: Result, notebook: Notebook, outputs: Sequence[str], rubric: Rubric
) -> Result:
    """`result` has the computed checks. `outputs` is what each code cell printed."""
    manual = {id_: check for id_, check in rubric.checks.items() if check.manual}
    answers = likeliest_answers(manual, notebook.markdown)
    checks = {check.id: check for check in result.checks}
    checks |= {id_: _question(id_, check, answers.get(id_)) for id_, check in manual.items()}
    return result.replace(
        checks=tuple(checks[id_] for id_ in rubric.checks),
        notebook=_cells(notebook, outputs),
        code_fingerprint=notebook.fingerprint,
    )


def _question(id_: str, criterion: Criterion, answer: str | None) -> CheckResult:
    return CheckResult(
        id=id_,
        task=criterion.task,
        title=criterion.title,
        status="manual",
        score=0,
        max_score=criterion.points,
        extra_credit=criterion.extra_credit,
        question=Question(prompt=criterion.prompt, answer=answer and printable(answer)),
    )


def _cells(notebook: Notebook, outputs: Sequence[str]) -> tuple[Cell, ...]:
    printed = _bounded(outputs, LONGEST_OUTPUT, LONGEST_OUTPUTS) + [""] * len(notebook.cells)
    prose = _bounded([each.text for each in notebook.markdown], LONGEST_PROSE, LONGEST_PROSE)
    placed = [
        (at + 1, Cell(kind="code", source=printable(source), output=printed[at]))
        for at, source in enumerate(notebook.cells)
    ]
    placed += [
        (each.after, Cell(kind="markdown", source=text))
        for each, text in zip(notebook.markdown, prose, strict=True)
    ]
    return tuple(cell for _, cell in sorted(placed, key=lambda each: each[0]))


def _bounded(texts: Sequence[str], each: int, together: int) -> list[str]:
    """With the middles of the longest left out."""
    while sum(min(len(text), each) for text in texts) > together:
        each //= 2
    return [printable(_shortened(text.rstrip(), each)) for text in texts]


def _shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    start, end = text[: length * 2 // 3], text[len(text) - length // 3 :]
    return f"{start}\n[{len(text) - len(start) - len(end):,} characters left out]\n{end}"
