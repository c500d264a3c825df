"""What is graded for a list of names, and the mistakes that only it has."""

import random
import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from torch import Tensor

from grader.checks import (
    Assignment,
    Chain,
    Codec,
    Mistake,
    Picture,
    Sample,
    Text,
    View,
    Vocabulary,
    Work,
    given_text,
    sample,
)

from ..common import forms, twins
from ..common.checks import counts_check, loss_check, probabilities_check, unsmoothed_table
from .solution import BIGRAMS, boundaries, first_names, names, vocabulary

FEWEST_NAMES = 2  # of three, one may be empty or happen to be a word of the code
# What stands around a name in output: boundary tokens, escaped line ends, a `repr`'s own words.
MARKUP = re.compile(r"<[^<>\n]{1,80}>|\[[A-Z]{1,8}\]|\\n|[\w.]+\(|\w+=[\w.]*|\de[+-]")


@dataclass(frozen=True, eq=False)
class NameSample(Sample):
    def method_of(
        self, content: str, model: Chain, draws: bool, view: View
    ) -> sample.Method | None:
        index = {label: at for at, label in enumerate(model.labels)}
        drawn = _words(content[:3000], set(index))
        if len(drawn) < FEWEST_NAMES or _is_excerpt(drawn, view.work):
            return None
        ends = [label for label in model.labels if len(label) > 1]
        pairs = np.array(
            [
                pair
                for word in drawn
                for pair in pairwise([0, *(index[each] for each in word), len(ends) - 1])
            ]
        )
        made = sample.best_method(model, pairs[:, 0], pairs[:, 1], view.tolerances.sample)
        if len(set(drawn)) == 1 and (model.rows[pairs[:, 0]].argmax(axis=1) == pairs[:, 1]).all():
            return "greedy"
        # A few names say too little to tell a draw from a listing of pairs.
        return made if made == "greedy" or (draws and len(set(drawn)) > 1) else None

    def is_too_short(self, content: str) -> bool:
        return len(sample.WORD.findall(content)) < FEWEST_NAMES


def _is_excerpt(words: list[str], work: Work) -> bool:
    """A drawn name is now and then a real one, but not many are, nor two in the list's order."""
    real = sum(word in work(_known_names) for word in words)
    in_order = real == len(words) and "\n".join(words) in work.text
    return in_order or (real >= 4 and real >= 0.8 * len(words))


def _known_names(work: Work) -> frozenset[str]:
    return frozenset(work(names))


def _words(content: str, letters: set[str]) -> list[str]:
    words = sample.WORD.findall(MARKUP.sub(" ", content))
    words = [word if set(word) <= letters else word.lower() for word in words]
    return [word for word in words if set(word) <= letters]


def twin(work: Work, rng: random.Random, full: bool) -> str:
    """Every pair of letters of the list is a name in it, so that no lookup fails."""
    labels, listed = work(vocabulary), work(names)
    pairs = [
        (labels[a] if a else "") + (labels[b] if b else "")
        for a, b in work(BIGRAMS.pairs, "all").nonzero().tolist()
    ]
    head = [*listed[:3], *pairs]
    if full:
        body = twins.scrambled("\n".join(listed), 2 * len(work.text), rng).split()[
            : max(len(listed) - len(head), len(head))
        ]
    else:
        body = twins.scrambled("\n".join(listed), twins.SHORT // 2, rng).split()
    return "\n".join([*head[:3], *body, *head[3:]]) + "\n" * work.text.endswith("\n")


def _without(rows: bool, columns: bool) -> Mistake:
    def counts(work: Work, part: str) -> Tensor:
        table, ends = work(BIGRAMS.pairs, part).clone(), len(work.use(boundaries)())
        table[: ends * rows] = table[:, : ends * columns] = 0
        return table

    return Mistake("missed_pairs", {BIGRAMS.counts: counts})


ASSIGNMENT = Assignment(
    checks=[
        Vocabulary("vocabulary", vocabulary),
        Codec("codec", vocabulary),
        counts_check(BIGRAMS, [_without(True, True), _without(True, False), _without(False, True)]),
        probabilities_check(BIGRAMS),
        Picture("heatmap", BIGRAMS.drawable),
        NameSample("sample", BIGRAMS.sampler, mistakes=sample.MISTAKES),
        loss_check(BIGRAMS, first_names),
    ],
    forms=[[{boundaries: lambda: ("<start>", "<end>")}], forms.FLOAT32_SUMS],
    bystanders=[
        Text("text", given_text, charged_to="vocabulary"),
        unsmoothed_table(BIGRAMS, "all"),
    ],
    sizes=lambda work: [len(work(names)), int(work(BIGRAMS.pairs, "all").sum())],
    twin=twin,
)
