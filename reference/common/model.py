"""The right version of each operation of a count model. `mistakes.py` has the wrong ones."""

import math

import torch
from torch import Tensor

Index = tuple[Tensor, Tensor]  # the row and the column of each transition


def tally(transitions: Index, rows: int, columns: int) -> Tensor:
    """N[a, b] is how often b follows a."""
    current, following = transitions
    cells = torch.bincount(following.add(current, alpha=columns), minlength=rows * columns)
    return cells.view(rows, columns).double()


def count(transitions: Index, rows: int, columns: int) -> Tensor:
    """The student's counting, which may go wrong. `tally` is always right."""
    return tally(transitions, rows, columns)


def smooth(counts: Tensor) -> Tensor:
    return counts + 1


def normalize(counts: Tensor) -> Tensor:
    return counts / counts.sum(dim=1, keepdim=True)


def estimate(counts: Tensor, smoothed: Tensor, normalized: Tensor) -> Tensor:
    """P, given the three stages on the way to it. Some mistakes mix them up."""
    return normalized


def orient(probabilities: Tensor) -> Tensor:
    """The table as the loss reads it: row by current character."""
    return probabilities


def mend_empty_rows(probabilities: Tensor) -> Tensor:
    """With smoothing there are none, so this matters only after a mistake."""
    return probabilities


def logarithm(probabilities: Tensor) -> Tensor:
    return probabilities.log()


def sign(log_likelihood: float) -> float:
    return -log_likelihood


def divisor(transitions: int) -> int:
    return transitions


def bits(loss: float) -> float:
    return loss / math.log(2)


def perplexity(loss: float) -> float:
    return torch.tensor(loss, dtype=torch.float64).exp().item()
