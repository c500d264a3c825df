"""Finds the markdown that most likely answers each written question. A person does the marking."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from grader.intake.notebook import Markdown
from grader.rubric.schema import Criterion

STEM = 5  # letters, so that "smooth" meets "smoothing" in any language that adds endings
SHORTEST_ANSWER = 3  # words of the student's own; fewer make a heading or a placeholder
LEAST_LIKENESS = 0.15  # where having every word of the question is 1
LABEL = 0.4  # what it adds to start with the task's number or the title
HEADING = re.compile(r"^(?=#{1,6} )", re.M)
WORD = re.compile(r"\d+(?:\.\d+)+|[\u3040-\u9fff]|[^\W_]+")


def likeliest_answers(
    questions: Mapping[str, Criterion], markdown: Sequence[Markdown]
) -> dict[str, str]:
    """By check id. A passage is likely if it has the rarer words of the prompt, title and task."""
    if not questions:
        return {}
    passages = _passages(markdown, [set(_words(each.prompt)) for each in questions.values()])
    words = [set(_words(passage)) for passage in passages]
    passages_with = Counter(word for each in words for word in each)

    def weight(some: set[str]) -> float:
        # Short words are common in any language, as are those that many passages have.
        return math.fsum(
            max(1, len(word) - 2) ** 2 / math.sqrt(passages_with[word] or 1) for word in some
        )

    answers = {}
    for id_, question in questions.items():
        asked = set(_words(f"{question.task} {question.title} {question.prompt}"))
        likeness = [
            weight(asked & each) / (weight(asked) or 1) + LABEL * _is_labelled(passage, question)
            for passage, each in zip(passages, words, strict=True)
        ]
        if max(likeness, default=0) >= LEAST_LIKENESS:
            answers[id_] = passages[likeness.index(max(likeness))]
    return answers


def _is_labelled(passage: str, question: Criterion) -> bool:
    title = _words(question.title)
    opening = set(_words(passage[:200])[: len(title) + 2])
    return any(label and opening.issuperset(label) for label in (_words(question.task), title))


def _passages(markdown: Sequence[Markdown], prompts: list[set[str]]) -> list[str]:
    """Sections of cells. A bare heading or a pasted prompt is joined to the prose after it."""
    passages, lead, after = [], "", -1
    for cell in markdown:
        if cell.after > after + 1:  # too much code lies between them
            lead = ""
        after = cell.after
        for section in filter(str.strip, HEADING.split(cell.text)):
            is_headed = bool(HEADING.match(section))
            body = _words(section.partition("\n")[2] if is_headed else section)
            own = min(sum(word not in prompt for word in body) for prompt in prompts)
            text = f"{'' if is_headed else lead[-2000:]}\n\n{section.strip()}".strip()
            if own >= SHORTEST_ANSWER:
                passages.append(text)
                lead = ""
            else:
                lead = text
    return passages


def _words(text: str) -> list[str]:
    return [word[:STEM] if word.isalpha() else word for word in WORD.findall(text.casefold())]
