"""Step 2: a table of logits, trained on the first 90% of the text and scored on the rest.

No two trainings end alike, so there are no right values. The student's own table is graded.
"""

from typing import Any

from torch import Tensor

from grader.checks import Model, Work

from ..step1.solution import BIGRAMS

TRAINING_SHARE = 0.9
BOUND = 2.65  # on the loss over the whole text; counting gives 2.4526


def training_text(work: Work) -> str:
    return work.text[: int(TRAINING_SHARE * len(work.text))]


def validation_text(work: Work) -> str:
    return work.text[int(TRAINING_SHARE * len(work.text)) :]


BIGRAM = Model(train=training_text, held_out=validation_text)


def loss(table: Tensor, pairs: Tensor) -> Tensor:
    """Row a of the table has the logits of what follows a. `pairs[a, b]` counts the examples."""
    return -(pairs * table.log_softmax(dim=1)).sum() / pairs.sum()


def softmax_twice(table: Tensor, pairs: Tensor) -> Tensor:
    """Probabilities are given to a loss function that expects logits."""
    return loss(table.softmax(dim=1), pairs)


def softmax_over_the_batch(table: Tensor, pairs: Tensor) -> Tensor:
    totals = (table + pairs.sum(dim=1, keepdim=True).log()).logsumexp(dim=0)
    return -(pairs * (table - totals)).sum() / pairs.sum()


def softmax_down_the_table(table: Tensor, pairs: Tensor) -> Tensor:
    return -(pairs * table.log_softmax(dim=0)).sum() / pairs.sum()


def keepdim_dropped(table: Tensor, pairs: Tensor) -> Tensor:
    return -(pairs * (table - table.logsumexp(dim=1))).sum() / pairs.sum()


def figures(work: Work) -> dict[str, Any]:
    return {"bound": BOUND, "best_possible_loss": work(BIGRAMS.unsmoothed_loss, "all", "all")}
