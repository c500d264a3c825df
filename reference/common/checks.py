"""The checks that both assignments have, on whichever tokens they use."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from grader.checks import Mistake, Number, Table, View, Work
from grader.checks.alignment import Array

from . import mistakes
from .model import Index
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
) -> Table:
    return Table(
        "counts",
        bigrams.counts,
        ("all",),
        labels=bigrams.vocabulary,
        whole=True,
        kept_as=[_less_one, _less_smallest],  # counting into a table that is already smoothed
        wrap=torch.from_numpy,
        axes=("current", "next"),
        mistakes=[*mistakes.COUNTING, *own_mistakes],
        infer=mistakes.dropped_pairs(bigrams),
        # The loss is averaged over the same pairs that were counted.
        relied_on=[{bigrams.weights: lambda work, part: work(bigrams.counts, part)}],
    )


def probabilities_check(
    bigrams: Bigrams,
    own_mistakes: Sequence[Mistake] = (),
) -> Table:
    return Table(
        "probabilities",
        bigrams.probabilities,
        ("all",),
        labels=bigrams.vocabulary,
        kept_as=[np.exp, np.exp2, _from_surprise],
        wrap=torch.from_numpy,
        axes=("current", "next"),
        mistakes=[*mistakes.NORMALIZING, *own_mistakes],
        infer=mistakes.other_constants(bigrams),
    )


def unsmoothed_table(bigrams: Bigrams, part: str, charged_to: str = "") -> Table:
    smoothed = probabilities_check(bigrams)
    return replace(
        smoothed,
        id=f"unsmoothed_{part}",
        step=bigrams.unsmoothed,
        args=(part,),
        charged_to=charged_to,
    )


def loss_check(bigrams: Bigrams, start: Callable[[Work, int], Index]) -> Number:
    """`start` gives the transitions of the first so many characters, or names."""

    def infer(view: View) -> list[Mistake]:
        return [*mistakes.guarded_logarithms(view), *mistakes.partly_scored(view, bigrams, start)]

    return Number("loss", bigrams.loss, ("all", "all"), mistakes=mistakes.SCORING, infer=infer)
