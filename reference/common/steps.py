"""The steps that every bigram assignment shares, from the text to the loss.

Each is a function of a `Work`, which remembers its values and may swap any function for a mistaken
version. A part is "all" of the text, or what an assignment's own `transitions` makes of it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from grader.checks import Chain, Work, given_text, sample

from . import model
from .model import Index

Labels = tuple[str, ...]

torch.set_num_threads(1)  # the cores are for the notebooks


def encode(text: str, labels: Labels) -> Tensor:
    """Ids by position in `labels`. Characters that are not among them are dropped."""
    points = np.frombuffer(text.encode("utf-32-le", "replace"), dtype=np.uint32)
    known = {ord(label): at for at, label in enumerate(labels) if len(label) == 1}
    table = np.full(max(int(points.max(initial=0)), *known, 0) + 1, -1, dtype=np.int32)
    table[list(known)] = list(known.values())
    ids = table[points]
    return torch.from_numpy(ids if ids.min(initial=0) >= 0 else ids[ids >= 0])


def characters(work: Work) -> Labels:
    return tuple(sorted(set(work(given_text))))


def mean_log(work: Work, table: Tensor, weights: Tensor, index: Callable[[], Index]) -> float:
    """The mean log-probability of the transitions, which `weights` counts and `index` lists."""
    seen = weights.numpy() > 0  # NumPy's masks are several times as quick as torch's
    times, cells = (torch.from_numpy(each.numpy()[seen]) for each in (weights, table))
    total = (times * work.use(model.logarithm)(cells)).sum()
    return float(total / work.use(model.divisor)(int(weights.sum())))


def to_probabilities(work: Work, counts: Tensor) -> Tensor:
    smoothed = work.use(model.smooth)(counts)
    return work.use(model.estimate)(counts, smoothed, work.use(model.normalize)(smoothed))


def log_loss(work: Work, table: Tensor, weights: Tensor, index: Callable[[], Index]) -> float:
    table = work.use(model.mend_empty_rows)(table)
    return work.use(model.sign)(work.use(mean_log)(work, table, weights, index))


@dataclass(frozen=True)
class Bigrams:
    """The shared steps, given an assignment's tokens and how it finds transitions in its text."""

    vocabulary: Callable[[Work], Labels]
    transitions: Callable[[Work, str], Index]

    def pairs(self, work: Work, part: str) -> Tensor:
        """The true count of each transition in a part."""
        size = len(work(self.vocabulary))
        return model.tally(work(self.transitions, part), size, size)

    def weights(self, work: Work, part: str) -> Tensor:
        """The transitions that a loss is averaged over."""
        return work(self.pairs, part)

    def counts(self, work: Work, part: str) -> Tensor:
        if (count := work.use(model.count)) is model.count:
            return work(self.pairs, part)
        size = len(work(self.vocabulary))
        return count(work(self.transitions, part), size, size)

    def probabilities(self, work: Work, part: str) -> Tensor:
        return to_probabilities(work, work(self.counts, part))

    def unsmoothed(self, work: Work, part: str) -> Tensor:
        return work.use(model.normalize)(work(self.counts, part))

    def drawable(self, work: Work) -> list[Tensor]:
        """The tables that a heatmap may show."""
        return [work(step, "all") for step in (self.counts, self.probabilities, self.unsmoothed)]

    def chain(self, work: Work) -> Chain:
        table, pairs = work(self.probabilities, "all"), work(self.pairs, "all")
        return Chain.of(work(self.vocabulary), table.numpy(), pairs.numpy())

    def sampler(self, work: Work) -> tuple[sample.Method, Chain]:
        return work.use(sample.method)(), work(self.chain)

    def score(self, work: Work, table: Tensor, part: str) -> float:
        table = work.use(model.orient)(table)
        return log_loss(work, table, work(self.weights, part), lambda: work(self.transitions, part))

    def loss(self, work: Work, fitted: str, scored: str) -> float:
        return self.score(work, work(self.probabilities, fitted), scored)

    def unsmoothed_loss(self, work: Work, fitted: str, scored: str) -> float:
        return self.score(work, work(self.unsmoothed, fitted), scored)
