"""What is graded for a list of names, and the mistakes that only it has."""

import random
import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from torch import Tensor

from grader.checks import Assignment, Codec, Mistake, Picture, View, Vocabulary, Work
from grader.records.evidence import String

from ..common import forms, sampling, twins
from ..common.checks import counts_check, loss_check, probabilities_check, unsmoothed_table
from ..common.sampling import Chain, Method, Sample
from .solution import BIGRAMS, boundaries, names, vocabulary

FEWEST_NAMES = 2  # of three, one may be empty or happen to be a word of the code
# Boundary tokens, escaped line ends, and what libraries print, such as `tensor(` or `dtype=int`.
NOT_NAMES = re.compile(
    r"<[^<>\n]{1,80}>|\[[A-Z]{1,8}\]|\\n|[\w.]+\(|\w+=[\w.]*|\de[+-]|\b(nan|inf)\b"
)


@dataclass(frozen=True, eq=False)
class NameSample(Sample):
    def method_of(self, string: String, model: Chain, view: View) -> Method | None:
        index = {label: at for at, label in enumerate(model.labels)}
        drawn = view.keep(
            (id(string), model.labels), lambda: _words(string.content[:3000], index, view)
        )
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
        made = sampling.best_method(model, pairs[:, 0], pairs[:, 1], view.tolerances.sample)
        if len(set(drawn)) == 1 and (model.rows[pairs[:, 0]].argmax(axis=1) == pairs[:, 1]).all():
            return "greedy"
        lists_pairs = max(map(len, drawn)) <= 2 and (
            len(drawn) >= 5 or re.search(r"\d\.\d", string.content)
        )
        return None if made != "greedy" and (lists_pairs or len(set(drawn)) == 1) else made


def _is_excerpt(words: list[str], work: Work) -> bool:
    """A drawn name is now and then a real one, but not many are, nor two in the list's order."""
    real = sum(word in work(_known_names) for word in words)
    in_order = real == len(words) and "\n".join(words) in work.text
    return in_order or (real >= 4 and real >= 0.8 * len(words))


def _known_names(work: Work) -> frozenset[str]:
    return frozenset(work(names))


def _words(content: str, index: dict[str, int], view: View) -> list[str]:
    """The words that the notebook made up, as opposed to those that are written in it."""
    written = view.keep(_words, lambda: set(re.findall(r"[^\W\d_]{3,}", view.source.lower())))
    words = re.findall(r"[^\W\d_]+", NOT_NAMES.sub(" ", content))
    words = [word if set(word) <= index.keys() else word.lower() for word in words]
    return [word for word in words if word.lower() not in written and set(word) <= index.keys()]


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
        NameSample("sample", sampling.sampler, (BIGRAMS,), mistakes=sampling.MISTAKES),
        loss_check(BIGRAMS),
    ],
    forms=[[{boundaries: lambda: ("<start>", "<end>")}], forms.FLOAT32_SUMS],
    bystanders=[unsmoothed_table(BIGRAMS, "all")],
    twin=twin,
)
