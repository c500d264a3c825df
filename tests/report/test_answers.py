"""Written questions: finding the answer, and a total that is not final."""

import pytest
from made_up import RUBRIC, result

from grader.intake.notebook import Markdown, Notebook
from grader.records.result import Adjustment, Result
from grader.report.answers import likeliest_answers
from grader.report.exhibits import with_notebook
from grader.report.pages import Pages
from grader.rubric.schema import Criterion

PROMPT = "Why is the validation loss infinite without smoothing?"
WHY = Criterion(title="Why smooth", task="1.8", points=5, manual=True, prompt=PROMPT)
ANSWER = "One unseen pair has probability zero, so its logarithm blows up."
OTHERS = ["# Step 1\nBy Ada, for the second week.", "Now the loss on the full text is computed."]
NOTEBOOKS = {
    "in its own words": ["With no smoothing the loss is infinite. " + ANSWER],
    "under the prompt": [f"**{PROMPT}**\n\n{ANSWER}"],
    "in the cell after the prompt": [f"## Question\n{PROMPT}", ANSWER],
    "under the task's number": ["### 1.8", ANSWER],
    "among other sections": [f"## Sampling\nIt looks like English.\n## Why smooth?\n{ANSWER}"],
    "after a list of all the tasks": [f"{PROMPT}", "# Answers", f"1.8: {ANSWER}"],
}


def answer_in(cells):
    markdown = [Markdown(at * 2, text) for at, text in enumerate(OTHERS)]
    markdown += [Markdown(9, text) for text in cells]
    return likeliest_answers({"why": WHY}, markdown).get("why")


@pytest.mark.parametrize("way", NOTEBOOKS)
def test_the_answer_is_found(way):
    found = answer_in(NOTEBOOKS[way])
    assert found.endswith(ANSWER) and "English" not in found


@pytest.mark.parametrize("cells", [[], [PROMPT], [f"{PROMPT}\n\nTODO"]])
def test_a_prompt_alone_is_no_answer(cells):
    assert answer_in(cells) is None


def test_the_total_is_incomplete_until_the_question_is_marked():
    rubric = RUBRIC.model_copy(update={"checks": {"why": WHY, **RUBRIC.checks}})
    notebook = Notebook(("1", "2"), markdown=(Markdown(1, f"{PROMPT} <b>{ANSWER}"),))
    waiting = with_notebook(result(max_score=105), notebook, ["one"], rubric)
    assert [cell.kind for cell in waiting.notebook] == ["code", "markdown", "code"]
    assert Result.model_validate_json(waiting.model_dump_json()).incomplete
    page = Pages().report(waiting)
    assert "of 105 so far" in page and "&lt;b&gt;One unseen" in page and "Fix this" not in page

    def after(kind):
        override = Adjustment(before=0, after=0, comment="", kind=kind)
        marked = waiting.checks[0].model_copy(update={"override": override})
        return waiting.model_copy(update={"checks": (marked, *waiting.checks[1:])})

    assert after("comment").incomplete and not after("instructor").incomplete
