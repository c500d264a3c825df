"""Judges a sample by its likelihood under the student's chain against other ways to make text.

By Markov's inequality, a true sample is a factor of 1 / p likelier under one fixed alternative
with probability at most p. So a right sampler is refused with about the rubric's probability.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from grader.checks.alignment import Array
from grader.checks.base import Check, Facts, Mistake
from grader.checks.symbols import Labels
from grader.checks.view import View
from grader.records.evidence import Observation, String

Method = Literal["chain", "greedy", "ignores_context", "other"]
Ids = NDArray[np.int64]
# What the libraries call their random draws.
DRAW = re.compile("rand|choice|multinomial|sample|uniform|rvs|gumbel|exponential|integers")
WORD = re.compile(r"[^\W\d_]+")
STRAY = 1e-3  # the chance of a character that the sampler did not draw, as in a heading


def method() -> Method:
    return "chain"


MISTAKES = [
    Mistake("greedy_sampling", {method: lambda: "greedy"}, made_by="max"),
    Mistake("context_ignored", {method: lambda: "ignores_context"}),
    Mistake(None, {method: lambda: "other"}),
]


@dataclass(frozen=True, eq=False)
class Chain:
    labels: Labels
    rows: Array  # P, with each row scaled to sum to 1, as every way of drawing does
    frequencies: Array

    @classmethod
    def of(cls, labels: Labels, table: Array, pairs: Array) -> "Chain":
        """From a table of probabilities, and the true counts of the text's pairs."""
        rows, seen = np.nan_to_num(table, posinf=0).clip(min=0) + 1e-300, pairs.sum(axis=0) + 1
        if len(rows) != len(seen):
            raise ValueError("the table is over another alphabet")
        return cls(labels, rows / rows.sum(axis=1, keepdims=True), seen / seen.sum())


def log_likelihood(probabilities: Array, size: int) -> Array:
    return np.asarray(np.log((1 - STRAY) * probabilities + STRAY / size).sum(axis=-1))


def best_method(model: Chain, current: Ids, following: Ids, false_alarm: float) -> Method:
    """How these transitions were most likely made, with every doubt going to the chain."""
    rows, size = model.rows, len(model.labels)
    fixed = np.vstack([rows, model.frequencies, np.full(size, 1 / size)])
    columns = rows.T / rows.T.sum(axis=1, keepdims=True)
    # Of several equally likely characters, a greedy sampler always takes the same one.
    last_choice = dict(zip(current.tolist(), following.tolist(), strict=True))
    is_top = rows[current, following] >= rows[current].max(axis=1) * (1 - 1e-6)
    is_top &= following == [last_choice[each] for each in current.tolist()]
    scores: dict[Method, float] = {
        "greedy": float(log_likelihood(is_top * 1.0, size)),
        "ignores_context": float(log_likelihood(fixed[:, following], size).max())
        - math.log(len(fixed)),
        "other": float(log_likelihood(columns[current, following], size)),
    }
    if is_top.mean() > 0.97 and np.log(rows[current, following]).sum() < math.log(false_alarm):
        return "greedy"
    best = max(scores, key=lambda each: scores[each])
    margin = scores[best] - float(log_likelihood(rows[current, following], size))
    return best if margin > math.log(len(scores) / false_alarm) else "chain"


@dataclass(frozen=True, eq=False)
class Sample(Check):
    """Its step gives `(work.use(method)(), chain)`. A subclass says how a string was made."""

    shows_a_table: ClassVar[bool] = True

    def method_of(self, content: str, model: Chain, draws: bool, view: View) -> Method | None:
        """None if this is no sample. `draws` says that a random draw lies behind it."""
        raise NotImplementedError

    def find(self, expected: tuple[Method, Chain], view: View) -> list[Observation]:
        wanted, model = expected

        def classify() -> list[tuple[Method | None, list[Observation]]]:
            shown = [places for _, places in view.seen(String) if is_shown(places, view)]
            return [(self._method(places[0], model, view), places) for places in shown]

        return [
            each for made, places in view.keep(model, classify) if made == wanted for each in places
        ]

    def _method(self, observation: Observation, model: Chain, view: View) -> Method | None:
        calls = view.lineage.calls(observation)
        draws = _draws(calls) or view.lineage.is_unknown(observation)
        is_typed = view.lineage.is_literal(observation)
        content = _content(observation) if is_typed else made_up(observation, view)
        made = self.method_of(content, model, draws, view)
        if made != "chain" and observation.step.error:
            return None  # the error says more, and this may be its traceback
        if made == "greedy":
            return "other" if draws and "argmax" not in calls else made
        # Any listing fits a wrong sampler, and a library's warning may fit the right one.
        is_own = is_typed or getattr(observation.value, "kind", "") == "string"
        return made if draws or (made == "chain" and is_own) else None

    def gap(self, attempt: Observation | set[str], expected: object, view: View) -> float | None:
        if isinstance(attempt, set):
            return 1 if _draws(attempt) else None
        is_output = isinstance(attempt.value, String) and attempt.value.kind == "printed"
        if is_output and _draws(view.lineage.calls(attempt)):
            return 1 / (1 + len(made_up(attempt, view)))
        return None

    def facts(self, observation: Observation | None, expected: object, view: View) -> Facts:
        if not (observation and isinstance(observation.value, String)):
            return {}
        made = made_up(observation, view).removesuffix("\n")
        facts = {"excerpt": repr(observation.value.content[:50]), "length": str(len(made))}
        if sum(map(str.isdigit, made)) > sum(map(str.isalpha, made)):
            return facts | {"remark": "still_ids"}
        return facts | {"remark": "too_short" if self.is_too_short(made) else "not_the_chain"}

    def made_by(self, observation: Observation, view: View) -> str:
        length = len(made_up(observation, view)) if isinstance(observation.value, String) else 0
        asked = [
            each
            for each in view.lineage.numbers_for(observation)
            if each > 5 and abs(each - length) < 5
        ]
        if self.facts(observation, None, view).get("remark") == "still_ids":
            return ""
        return f"^{asked[0]}$" if asked and self.is_too_short("x" * length) else DRAW.pattern

    def is_too_short(self, content: str) -> bool:
        return False


def _draws(calls: set[str]) -> bool:
    return any(map(DRAW.search, calls))


def _content(observation: Observation) -> str:
    assert isinstance(observation.value, String)
    return observation.value.content


def made_up(observation: Observation, view: View) -> str:
    """Its start, less the labels and other words that are written in the code behind it."""
    written = {
        word for text in view.lineage.written_for(observation) for word in WORD.findall(text)
    }
    content = _content(observation)
    start = WORD.sub(lambda word: "" if word[0] in written else word[0], content[:3000])
    return start + content[3000:]


def _letters(text: str) -> str:
    """What stays the same through `repr`, wrapping and joining."""
    return "".join(filter(str.isalpha, text.replace("\\n", "")))


def is_shown(places: Iterable[Observation], view: View) -> bool:
    for place in places:
        output = view.keep(
            is_shown, lambda: _letters("".join(text[:20_000] for text, _ in view.printed))
        )
        if place.shown or _letters(_content(place)[:100]) in output:
            return True
    return False
