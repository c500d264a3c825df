"""Fills in the rubric's sentences, which are Jinja templates."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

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
TAG = re.compile(r"\{[{%][^}]*")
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


def still_valid(
    own: Mapping[str, Any], released: Mapping[str, str], current: Mapping[str, str]
) -> dict[str, Any]:
    """A rubric's own messages, less those that it has from a release and that no longer apply."""
    kept = {}
    for key, sentence in own.items():
        if key in released and isinstance(sentence, str):
            if key not in current or sentence == released[key]:
                continue
            withdrawn = _facts(key, released[key]) - _facts(key, current[key])
            if lacking := withdrawn & set(re.findall(r"\w+", "".join(TAG.findall(sentence)))):
                warning = "The message '%s' can no longer quote '%s', so the built-in one is used."
                logging.getLogger("grader").warning(warning, key, min(lacking))
                continue
        kept[key] = sentence
    return kept


def check_wording(
    rubric: Rubric, messages: Mapping[str, str], built_in: Callable[[], list[Rubric]]
) -> None:
    """Refuse a rubric whose sentences would fail only when some student needed them."""
    for key, sentence in _sentences(rubric):
        name = str(key[1])
        if key[0] == "messages" and name not in messages:
            raise rubric.error(key, f"Unknown message.{did_you_mean(name, messages)}")
        if "{" not in sentence or sentence == messages.get(name):
            continue
        try:
            used = _names(sentence)
            if "|" in sentence or "{%" in sentence:
                _template(sentence)
        except TemplateSyntaxError as error:
            raise rubric.error(key, f"This is not valid Jinja: {error.message}") from None
        known = _facts(name, messages[name]) if key[0] == "messages" else {*CHECK_FACTS}
        if used - known and known >= {*CHECK_FACTS}:
            known |= _quoted_in(built_in)
        if (unknown := used - known) and not rubric.reference_file:
            hint = did_you_mean(min(unknown), known)
            raise rubric.error(key, f"There is no fact '{min(unknown)}' to quote here.{hint}")
    for id_, criterion in rubric.checks.items():
        for diagnosis in criterion.partial_credit.keys() - rubric.diagnoses.keys():
            hint = did_you_mean(diagnosis, rubric.diagnoses)
            raise rubric.error(
                ("checks", id_, "partial_credit", diagnosis), f"Unknown diagnosis.{hint}"
            )


@cache
def _quoted_in(rubrics: Callable[[], list[Rubric]]) -> set[str]:
    return {name for each in rubrics() for _, text in _sentences(each) for name in _names(text)}


def _facts(message: str, built_in_sentence: str) -> set[str]:
    """Those that a message may quote."""
    about_a_check = message.startswith(("wrong", "missing"))
    return _names(built_in_sentence).union(CHECK_FACTS if about_a_check else ())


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
