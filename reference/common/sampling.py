"""Judges a sample by its likelihood under the student's chain against other ways to make text.

By Markov's inequality, a true sample is a factor of 1 / p likelier under one fixed alternative
with probability at most p. So a right sampler is refused with about the rubric's probability.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from grader.checks import Check, Facts, Mistake, View, Work
from grader.checks.alignment import Array
from grader.records.evidence import Observation, String

from .steps import Bigrams, Labels

Method = Literal["chain", "greedy", "ignores_context", "other"]
Ids = NDArray[np.int64]
STRAY = 1e-3  # the chance of a character that the sampler did not draw, as in a heading


def method() -> Method:
    return "chain"


MISTAKES = [
    Mistake("greedy_sampling", {method: lambda: "greedy"}),
    Mistake("context_ignored", {method: lambda: "ignores_context"}),
    Mistake(None, {method: lambda: "other"}),
]


@dataclass(frozen=True, eq=False)
class Chain:
    labels: Labels
    rows: Array  # P, with each row scaled to sum to 1, as every way of drawing does
    frequencies: Array


def chain(work: Work, bigrams: Bigrams) -> Chain:
    table = np.nan_to_num(work(bigrams.probabilities, "all").numpy(), posinf=0).clip(min=0) + 1e-300
    seen = work(bigrams.pairs, "all").numpy().sum(axis=0) + 1
    if len(table) != len(seen):
        raise ValueError("the table is over another alphabet")
    return Chain(
        work(bigrams.vocabulary), table / table.sum(axis=1, keepdims=True), seen / seen.sum()
    )


def sampler(work: Work, bigrams: Bigrams) -> tuple[Method, Chain]:
    return work.use(method)(), work(chain, bigrams)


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
    """A subclass says which shown strings could be samples, and how each was made."""

    def may_be_luck(self, expected: object) -> bool:
        return True

    def method_of(self, string: String, model: Chain, view: View) -> Method | None:
        raise NotImplementedError

    def find(self, expected: tuple[Method, Chain], view: View) -> list[Observation]:
        wanted, model = expected

        def classify() -> list[tuple[Method | None, list[Observation]]]:
            return [
                (self.method_of(string, model, view), places)
                for string, places in view.seen(String)
            ]

        return [
            each
            for made, places in view.keep(model, classify)
            if made == wanted and _is_shown(places, view)
            for each in places
        ]

    def is_written_out(self, observation: Observation, view: View) -> bool:
        assert isinstance(observation.value, String)
        return observation.site.literal or self.is_in_source(observation.value.content, view)

    def is_in_source(self, content: str, view: View) -> bool:
        letters = _letters(content)
        return len(letters) > 40 and letters[:40] in view.keep(
            _letters, lambda: _letters(view.source)
        )

    def facts(self, observation: Observation | None, expected: object, view: View) -> Facts:
        if observation and isinstance(observation.value, String):
            return {"excerpt": repr(observation.value.content[:50])}
        return {}


def _letters(text: str) -> str:
    """What stays the same through `repr`, wrapping and joining."""
    return "".join(filter(str.isalpha, text.replace("\\n", "")))


def _is_shown(places: Iterable[Observation], view: View) -> bool:
    for place in places:
        assert isinstance(place.value, String)
        output = view.keep(
            _is_shown, lambda: _letters("".join(text[:20_000] for text, _ in view.printed))
        )
        if place.shown or _letters(place.value.content[:100]) in output:
            return True
    return False
