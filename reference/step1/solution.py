"""Step 1 on a running text, tasks 1.1 to 1.7 and the trigram extra: the values themselves."""

from typing import Any

import torch
from torch import Tensor

from grader.checks import Work, given_text

from ..common import model
from ..common.model import Index
from ..common.steps import Bigrams, Labels, characters, encode, log_loss, to_probabilities
from . import held_out, trigrams

LOOP_PAIRS = 10_000
LARGEST_FULL_CUBE = 128  # characters


def vocabulary(work: Work) -> Labels:
    return work(characters)


def all_ids(work: Work) -> Tensor:
    return encode(work(given_text), work(vocabulary))


def loop_characters() -> int:
    return LOOP_PAIRS + 1


def ids(work: Work, part: str) -> Tensor:
    whole = work(all_ids)
    if part == "all":
        return whole
    if part == "loop":
        return whole[: work.use(loop_characters)()]
    train, validation = work.use(held_out.split)(len(whole))
    return whole[train if part == "train" else validation]


def first_characters(work: Work, count: int) -> Index:
    """The transitions of the start of the text, which some students score in place of all."""
    sequence = work(all_ids)[:count]
    return sequence[:-1], sequence[1:]


def transitions(work: Work, part: str) -> Index:
    sequence = work(ids, part)
    return sequence[:-1], sequence[1:]


BIGRAMS = Bigrams(vocabulary, transitions)


def zero_cells(work: Work) -> int:
    return int((work(BIGRAMS.counts, "all") == 0).sum())


def bits(work: Work) -> float:
    return work.use(model.bits)(work(BIGRAMS.loss, "all", "all"))


def perplexity(work: Work) -> float:
    return work.use(model.perplexity)(work(BIGRAMS.loss, "all", "all"))


def uniform_loss(work: Work, part: str = "all") -> float:
    size = len(work(vocabulary))
    return BIGRAMS.score(work, torch.full((size, size), 1 / size, dtype=torch.float64), part)


def backwards_loss(work: Work) -> float:
    return BIGRAMS.score(work, work(BIGRAMS.probabilities, "all").T, "all")


def reversed_text_loss(work: Work) -> float:
    """The backwards loss by another road, which parts from the first only after some mistakes."""
    table = work.use(model.orient)(work(BIGRAMS.probabilities, "all")).T
    return log_loss(work, table, work(BIGRAMS.weights, "all"), lambda: work(transitions, "all"))


def training_loss(work: Work) -> float:
    return work(BIGRAMS.loss, work.use(held_out.fitted_part)(), "train")


def validation_loss(work: Work) -> float:
    return work(BIGRAMS.loss, work.use(held_out.fitted_part)(), "validation")


def unsmoothed_validation_loss(work: Work) -> float:
    return work(BIGRAMS.unsmoothed_loss, work.use(held_out.fitted_part)(), "validation")


def unseen_pairs(work: Work) -> Tensor:
    """How often each pair with no training count occurs in the validation text."""
    training = work(BIGRAMS.counts, work.use(held_out.fitted_part)())
    return work(BIGRAMS.weights, "validation") * (training == 0)


def unseen(work: Work) -> int:
    return int(work(unseen_pairs).sum())


def distinct_unseen(work: Work) -> int:
    return int(work(unseen_pairs).count_nonzero())


def trigram_transitions(work: Work, part: str) -> Index:
    """The context `a, b` is row `a * V + b`."""
    sequence, size = work(ids, part), len(work(vocabulary))
    return sequence[1:-1].add(sequence[:-2], alpha=size), sequence[2:]


def triples(work: Work, part: str) -> Tensor:
    size = len(work(vocabulary))
    return model.tally(trigram_transitions(work, part), size**2, size)


def numbered_triples(work: Work, fitted: str, scored: str) -> trigrams.Numbered:
    """Called directly, since it is too large to be remembered."""
    parts = [trigram_transitions(work, part) for part in dict.fromkeys([fitted, scored])]
    return trigrams.numbered(parts, len(work(vocabulary)))


def condensed_counts(work: Work, fitted: str, scored: str) -> trigrams.Condensed:
    return trigrams.condensed(work.use(model.count), numbered_triples(work, fitted, scored))


def trigram_counts(work: Work, part: str) -> Tensor:
    right = work(triples, part)
    count = work.use(model.count)
    return right if count is model.count else count(trigram_transitions(work, part), *right.shape)


def trigram_loss(work: Work, fitted: str, scored: str) -> float:
    if (size := len(work(vocabulary))) > LARGEST_FULL_CUBE:
        return trigrams.loss(work, work(condensed_counts, fitted, scored), size)
    table = work.use(model.orient)(to_probabilities(work, work(trigram_counts, fitted)))
    return log_loss(work, table, work(triples, scored), lambda: trigram_transitions(work, scored))


def trigram_validation_loss(work: Work) -> float:
    return work(trigram_loss, work.use(held_out.fitted_part)(), "validation")


def figures(work: Work) -> dict[str, Any]:
    """What the solution notebook quotes but the rubric does not grade."""
    labels, counts, new = work(vocabulary), work(BIGRAMS.counts, "all"), work(unseen_pairs)

    def among(test: Any) -> Tensor:
        return torch.tensor([bool(test(label)) for label in labels])

    _, in_training, in_validation = numbered_triples(work, "train", "validation")
    after_capital = counts[among(str.isupper)].sum(dim=0)
    shares = {"capital": str.isupper, "lower_case": str.islower, "colon": ":".__eq__}
    commonest = new.flatten().argsort(descending=True, stable=True)[: min(3, work(distinct_unseen))]
    return {
        "pairs": int(counts.sum()),
        "q": int(counts[among("q".__eq__)].sum()),
        "q_then_u": int(counts[among("q".__eq__)][:, among("u".__eq__)].sum()),
        "ever_followed_by_space": int(counts[:, among(" ".__eq__)].count_nonzero()),
        "percent_after_capital": {
            name: float(100 * after_capital[among(test)].sum() / after_capital.sum().clamp(min=1))
            for name, test in shares.items()
        },
        "train_characters": len(work(ids, "train")),
        "validation_characters": len(work(ids, "validation")),
        "distinct_unseen": work(distinct_unseen),
        "commonest_unseen": {
            labels[at // len(labels)] + labels[at % len(labels)]: int(new.flatten()[at])
            for at in commonest.tolist()
        },
        "unsmoothed_train_loss": work(BIGRAMS.unsmoothed_loss, "train", "train"),
        "trigram_train_loss": work(trigram_loss, "train", "train"),
        "trigram_unseen": int(torch.isin(in_validation, in_training, invert=True).sum()),
    }
