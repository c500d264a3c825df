"""The checks that both assignments have, on whichever tokens they use."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import torch

from grader.checks import Mistake, Number, Table
from grader.checks.alignment import Array

from . import mistakes
from .steps import Bigrams


def _less_one(table: Array) -> Array:
    return table - 1


def _less_smallest(table: Array) -> Array:
    return np.asarray(table - np.nan_to_num(table).min())


def _from_surprise(table: Array) -> Array:
    return np.exp(-table)


def counts_check(
    bigrams: Bigrams,
    own_mistakes: Sequence[Mistake] = (),
    siblings: Sequence[tuple[Hashable, ...]] = (),
) -> Table:
    return Table(
        "counts",
        bigrams.counts,
        ("all",),
        labels=bigrams.vocabulary,
        whole=True,
        kept_as=[_less_one, _less_smallest],  # counting into a table that is already smoothed
        wrap=torch.from_numpy,
        siblings=siblings,
        mistakes=[*mistakes.COUNTING, *own_mistakes],
        infer=mistakes.dropped_pairs(bigrams),
        # The loss is averaged over the same pairs that were counted.
        relied_on=[{bigrams.weights: lambda work, part: work(bigrams.counts, part)}],
    )


def probabilities_check(
    bigrams: Bigrams,
    own_mistakes: Sequence[Mistake] = (),
    siblings: Sequence[tuple[Hashable, ...]] = (),
) -> Table:
    return Table(
        "probabilities",
        bigrams.probabilities,
        ("all",),
        labels=bigrams.vocabulary,
        kept_as=[np.exp, np.exp2, _from_surprise],
        wrap=torch.from_numpy,
        siblings=siblings,
        mistakes=[*mistakes.NORMALIZING, *own_mistakes],
        infer=mistakes.other_constants(bigrams),
    )


def unsmoothed_table(bigrams: Bigrams, part: str) -> Table:
    return replace(probabilities_check(bigrams), step=bigrams.unsmoothed, args=(part,))


def loss_check(bigrams: Bigrams) -> Number:
    return Number("loss", bigrams.loss, ("all", "all"), mistakes=mistakes.SCORING)
