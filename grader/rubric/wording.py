"""Fills in the rubric's sentences, which are Jinja templates."""

from collections.abc import Iterator, Mapping
from functools import cache

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, nodes
from jinja2.sandbox import SandboxedEnvironment

from grader.errors import did_you_mean
from grader.files import printable
from grader.rubric.schema import Key, Rubric

CHECK_FACTS = (
    *("title", "yours", "right", "checkpoint", "excerpt", "side", "cells", "wrong_cells", "row"),
    *("column", "your_entry", "right_entry", "mirrored_entry", "smallest_entry", "total"),
    *("right_total", "smallest_row_sum", "largest_row_sum"),
)
_ENVIRONMENT = SandboxedEnvironment(undefined=StrictUndefined)


@cache
def _template(source: str) -> Template:
    return _ENVIRONMENT.from_string(source)


def fill(*choices: str | None, facts: Mapping[str, object]) -> str:
    """The first sentence for which the facts are at hand."""
    sentences = [sentence for sentence in choices if sentence is not None]
    for sentence in sentences:
        try:
            return printable(_template(sentence).render(facts) if "{" in sentence else sentence)
        except (TemplateError, ArithmeticError, TypeError, ValueError):  # it must not cost a grade
            continue
    return sentences[-1]


def check_wording(rubric: Rubric, built_in_messages: Mapping[str, str]) -> None:
    """Refuse a rubric whose sentences would fail only when some student needed them."""
    for key, sentence in _sentences(rubric):
        if key[0] == "messages" and key[1] not in built_in_messages:
            raise rubric.error(key, f"Unknown message.{did_you_mean(key[1], built_in_messages)}")
        try:
            used = _names(sentence)
            if key[0] == "messages" and sentence == built_in_messages[str(key[1])]:
                continue
            if "|" in sentence or "{%" in sentence:
                _template(sentence)
        except TemplateSyntaxError as error:
            raise rubric.error(key, f"This is not valid Jinja: {error.message}") from None
        known = {*CHECK_FACTS}
        if key[0] == "messages":
            own = _names(built_in_messages[str(key[1])])
            known = own | known if str(key[1]).startswith(("wrong", "missing")) else own
        for name in sorted(used - known) if not rubric.reference_file else ():
            raise rubric.error(
                key, f"There is no fact '{name}' to quote here.{did_you_mean(name, known)}"
            )
    for id_, criterion in rubric.checks.items():
        for diagnosis in criterion.partial_credit.keys() - rubric.diagnoses.keys():
            hint = did_you_mean(diagnosis, rubric.diagnoses)
            raise rubric.error(
                ("checks", id_, "partial_credit", diagnosis), f"Unknown diagnosis.{hint}"
            )


@cache
def _names(sentence: str) -> set[str]:
    if "{" not in sentence:
        return set()
    return {node.name for node in _ENVIRONMENT.parse(sentence).find_all(nodes.Name)}


def _sentences(rubric: Rubric) -> Iterator[tuple[Key, str]]:
    for id_, criterion in rubric.checks.items():
        yield ("checks", id_, "next_step"), criterion.next_step
    for id_, advice in rubric.diagnoses.items():
        yield from ((("diagnoses", id_, field), sentence) for field, sentence in advice if sentence)
    for id_, sentence in rubric.messages.items():
        yield ("messages", id_), sentence
