"""Bigrams over a list of names, with one boundary token or two around each name.

From these transitions on, the steps are those of `common/steps.py`.
"""

import torch

from grader.checks import Work, given_text

from ..common.model import Index
from ..common.steps import Bigrams, Labels, encode


def boundaries() -> Labels:
    return ("<.>",)


def names(work: Work) -> list[str]:
    return [name for name in work(given_text).split("\n") if name]


def vocabulary(work: Work) -> Labels:
    return *work.use(boundaries)(), *sorted(set(work(given_text)) - {"\n"})


def transitions(work: Work, part: str) -> Index:
    return first_names(work, len(work(names)))


def first_names(work: Work, count: int) -> Index:
    """From the first boundary token into each name, and out of it to the last."""
    labels = work(vocabulary)
    ids = encode("\n".join(["", *work(names)[:count], ""]), ("\n", *labels[1:]))
    end = len(work.use(boundaries)()) - 1
    return ids[:-1], torch.where(ids[1:] == 0, end, ids[1:])


BIGRAMS = Bigrams(vocabulary, transitions)
