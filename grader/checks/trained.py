"""A student's model as the judge sees it: its logits, and what is known of its training."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grader.checks.alignment import Array
from grader.checks.symbols import Labels
from grader.checks.training_code import TrainingCode
from grader.checks.work import Work
from grader.records.training import TrainingRecord

Stretch = Callable[[Work], str]  # a step that gives a part of the text
STRAYS = 0.01  # the share of examples that may be no pair of the text, as where pieces are joined
STRAY_MOVES = 0.04  # the same, of a step that stands in for its examples
RARE_ROWS = 5
GROWN = 1.2  # two gradients added up are at least this much larger than one
LIFT = 0.1  # of a logit, above those of pairs that were never seen
ALIGNED = 0.1  # a cosine that is no chance


class Step(NamedTuple):
    """One step of a table's training, with the inputs as rows."""

    weights: Array
    bias: Array | float
    gradient: Array
    pairs: Array | None  # how often each input came with each target


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def mean_loss(logits: Array, counts: Array) -> float:
    seen = counts > 0
    return float(-(log_softmax(logits)[seen] * counts[seen]).sum() / counts.sum())


def gradient_of(logits: Array, counts: Array) -> Array:
    return np.asarray(np.exp(log_softmax(logits)) * counts.sum(axis=1, keepdims=True) - counts)


def cosine(one: Array, other: Array) -> float:
    value = float((one * other).sum() / (np.linalg.norm(one) * np.linalg.norm(other) or 1))
    return value if math.isfinite(value) else 0


@dataclass(frozen=True, eq=False)
class Counts:
    """How often each token follows each context, in the student's own order of tokens."""

    whole: Array
    train: Array
    held_out: Array
    only_held_out: Array  # those that training cannot meet, even if it splits a little later


@dataclass(frozen=True, eq=False)
class Trained:
    code: TrainingCode
    tokens: Labels
    pairs_in: Counts  # of the text, with one token as the context
    examples: Counts  # the same, for the contexts that it was asked about
    first: Array  # logits, a row for each context
    last: Array
    late: Sequence[Array] = ()  # from shortly before the last step
    steps: Sequence[Step] = ()  # a few, of a table
    first_move: Array | None = None
    second_move: Array | None = None  # known only of a table that was trained by hand
    pairs: Array | None = None  # what it was trained on, where that was seen
    has_gradients: bool = True
    record: TrainingRecord | None = None  # None if it was trained without autograd

    @property
    def is_table(self) -> bool:
        return self.examples is self.pairs_in

    @cached_property
    def loss(self) -> float:
        """Of a table, on the whole text. Of a larger model, on the held-out text."""
        return mean_loss(self.last, self.examples.whole)

    @cached_property
    def first_loss(self) -> float:
        return mean_loss(self.first, self.examples.whole)

    @cached_property
    def probabilities(self) -> Array:
        return np.exp(log_softmax(self.last))

    @property
    def has_changed(self) -> bool:
        """By its gradients: weight decay alone only scales a table."""
        move = self.last - self.first
        only_shrank = abs(cosine(move, self.first)) > 0.99999
        return self.has_gradients and bool(move.any()) and not only_shrank

    @property
    def has_no_gradient(self) -> bool:
        return bool(self.record and not any(each.gradient.any() for each in self.steps))

    @property
    def got_worse(self) -> bool:
        return not self.loss <= self.first_loss

    @property
    def keeps_gradients(self) -> bool:
        """Whether a step's gradient was still there when the next one was added to it."""
        if self.record:
            return 2 * self.record.stale_moves > max(self.record.moves, 2)
        if self.first_move is None or self.second_move is None:
            return False
        # A row that the second batch left alone moves again, by no less, as momentum would not.
        again = np.isclose(self.second_move, self.first_move, rtol=1e-3, atol=0).all(axis=1)
        has_grown = np.linalg.norm(self.second_move) > GROWN * np.linalg.norm(self.first_move)
        return bool(has_grown and self.first_move[again].any())

    @property
    def plain_move(self) -> Array | None:
        """Its first move less any weight decay, unless an optimizer made its entries alike."""
        if (move := self.first_move) is None or not move.any():
            return None
        sizes = np.abs(move[move != 0])
        if np.median(sizes) > sizes.max() / 2:
            return None
        rare = np.argsort(self.pairs_in.whole.sum(axis=1))[:RARE_ROWS]  # only decay moves these
        decay = np.median(np.nan_to_num(move[rare] / self.first[rare], posinf=0, neginf=0))
        return np.asarray(move - decay * self.first)

    @property
    def descent(self) -> float:
        """The cosine between its first move and the way down, on that step's examples."""
        if not self.steps or self.first_move is None:
            return 0
        pairs = self.pairs_in.train if self.steps[0].pairs is None else self.steps[0].pairs
        return -cosine(self.first_move, gradient_of(self.first, pairs))

    @property
    def climbs(self) -> bool:
        return self.descent < -ALIGNED and self.got_worse

    @property
    def has_wrong_examples(self) -> bool:
        """Whether it was trained on pairs that the text does not have."""
        if self.pairs is not None:
            return self._stray_share(self.pairs) > STRAYS
        if self.predicts_its_input:
            return True
        # A step raises the logits of its examples, or lowers them if it goes uphill.
        move = self.plain_move if self.is_table and not self.record else None
        return move is not None and all(
            self._stray_share((sign * move).clip(min=0)) > STRAY_MOVES for sign in (1, -1)
        )

    @property
    def predicts_its_input(self) -> bool:
        if self.pairs is not None:
            return bool(self.pairs.trace() > 0.9 * self.pairs.sum())
        if not (self.is_table and self.has_changed):
            return False
        favoured = np.nan_to_num(self.last - self.first).argmax(axis=1) == range(len(self.last))
        return bool(np.average(favoured, weights=self.pairs_in.whole.sum(axis=1)) > 0.6)

    @property
    def saw_held_out(self) -> bool:
        """Whether it met pairs that only the held-out text has."""
        only = self.pairs_in.only_held_out
        if self.has_wrong_examples:
            return False
        if self.pairs is not None:
            return bool(self.pairs[only > 0].any())
        commonest = np.argsort(-only, axis=None)[: min(3, np.count_nonzero(only))]
        cells = zip(*np.unravel_index(commonest, only.shape), strict=True)
        return self.is_table and sum(self._lift(*cell) > LIFT for cell in cells) >= 2

    @property
    def saw_only_held_out(self) -> bool:
        if not self.saw_held_out:
            return False
        if self.pairs is not None:
            return bool(self.pairs[self.pairs_in.held_out == 0].sum() < 1e-3 * self.pairs.sum())
        only = self.pairs_in.train * (self.pairs_in.held_out == 0)
        cells = zip(*np.unravel_index(np.argsort(-only, axis=None)[:3], only.shape), strict=True)
        return not any(self._lift(*cell) > LIFT for cell in cells)

    def _stray_share(self, weights: Array) -> float:
        return float(weights[self.pairs_in.whole == 0].sum() / (weights.sum() or 1))

    def _lift(self, row: np.intp, column: np.intp) -> float:
        """How far a logit ended above those that started as it did, and were never a target."""
        never = self.pairs_in.whole[row] == 0
        order = np.argsort(self.first[row, never])
        starts, ends = self.first[row, never][order], self.last[row, never][order]
        if not len(starts):
            return 0
        start = self.first[row, column]
        beyond = max(0, start - starts[-1])
        return float(self.last[row, column] - np.interp(start, starts, ends) - beyond)
