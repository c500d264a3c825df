"""Tells which loss function a student trained with, from the gradients that it gave."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from grader.checks import Trained
from grader.checks.alignment import Array
from grader.checks.trained import Step

from . import solution

Loss = Callable[[Tensor, Tensor], Tensor]
WRONG_AXES = (
    solution.softmax_over_the_batch,
    solution.softmax_down_the_table,
    solution.keepdim_dropped,
)
ALIKE = 0.05  # the share of a gradient that the right function may leave unexplained
WHOLE_ROWS = 0.7  # the share of a step that moves all of a row one way
SATURATED = 30  # a logit past which float32 gives no gradient to speak of


@lru_cache(maxsize=2)
def loss_function(trained: Trained) -> Loss | None:
    """None if it is none that we know. Scale, sign and a weight penalty are free."""
    steps = [each for each in trained.steps if _is_readable(each)]
    if not steps or (trained.has_changed and trained.loss <= solution.BOUND):
        return solution.loss
    for function in (solution.loss, solution.softmax_twice, *WRONG_AXES):
        if all(_unexplained(function, each, trained.pairs_in.train) < ALIKE for each in steps):
            return function
    # Where the examples were not seen, the batch's own noise is all that is unexplained.
    return solution.loss if any(each.pairs is None for each in steps) else None


def takes_softmax_twice(trained: Trained) -> bool:
    sizes = trained.record.softmax_sizes if trained.record else ()
    function = loss_function(trained)
    return function is solution.softmax_twice or (function is None and len(sizes) > 1)


def has_wrong_axis(trained: Trained) -> bool:
    if not trained.record:
        return not trained.loss <= solution.BOUND and _moves_whole_rows(trained)
    function = loss_function(trained)
    has_other_size = any(each != len(trained.tokens) for each in trained.record.softmax_sizes)
    return function in WRONG_AXES or (function is not solution.loss and has_other_size)


def is_another_loss(trained: Trained) -> bool:
    return loss_function(trained) is None


def _moves_whole_rows(trained: Trained) -> bool:
    """In a gradient by hand, each row adds up to 0 if the probabilities add up to 1."""
    move = trained.plain_move
    return move is not None and np.abs(move.sum(axis=1)).sum() > WHOLE_ROWS * np.abs(move).sum()


def _is_readable(step: Step) -> bool:
    return bool(np.abs(step.weights).max() < SATURATED and np.isfinite(step.gradient).all())


def _unexplained(function: Loss, step: Step, text_pairs: Array) -> float:
    table = torch.tensor(step.weights + step.bias, requires_grad=True)
    pairs = torch.tensor(text_pairs if step.pairs is None else step.pairs)
    expected = torch.autograd.grad(function(table, pairs), table)[0].nan_to_num().numpy()
    rows = pairs.sum(dim=1, keepdim=True).numpy()
    smoothing = rows * (table.detach().softmax(dim=1).numpy() - 1 / len(table))
    terms = np.stack([expected, step.weights, np.sign(step.weights), smoothing], axis=-1)
    terms, gradient = terms.reshape(-1, 4), step.gradient.ravel()
    sizes = np.linalg.lstsq(terms, gradient, rcond=None)[0]
    own = np.linalg.norm(sizes[0] * expected)
    is_mostly_smoothing = abs(sizes[3]) * pairs.sum().item() > abs(sizes[0]) / 2
    left = np.linalg.norm(gradient - terms @ sizes)
    return float(left / own) if own and not is_mostly_smoothing else np.inf
