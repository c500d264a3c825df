"""The default assignment: what is graded, in the order in which one result follows from another."""

import random
from collections.abc import Iterator
from dataclasses import replace

from torch import Tensor

from grader.checks import (
    Assignment,
    Codec,
    Mistake,
    Number,
    Part,
    Picture,
    Text,
    Vocabulary,
    Work,
    given_text,
    sample,
)

from ..common import forms, mistakes, twins
from ..common.checks import counts_check, loss_check, probabilities_check, unsmoothed_table
from ..common.steps import characters
from ..common.text_sample import TextSample
from . import held_out, stand_in
from . import solution as step
from .solution import BIGRAMS

REPAIR_LENGTH = 12_400  # its training part still has the 10,000 pairs of the loop
OPENING = 200  # the twin starts as the text does, for notebooks that make sure of their file


def _every_pair(work: Work) -> str:
    labels = work(step.vocabulary)
    return "".join(labels[a] + labels[b] for a, b in work(BIGRAMS.pairs, "all").nonzero().tolist())


def twin(work: Work, rng: random.Random, full: bool, shortest: int = twins.SHORT) -> str:
    """Its training part has every pair of the text, and its last quarter repeats earlier text.

    So no lookup fails on it, no validation pair is unseen, and the unsmoothed loss is finite.
    """
    head = work.text[:OPENING] + work(_every_pair)
    # The same last digits, so that every way of rounding a split rounds alike on both.
    short = max(shortest, 400 * (len(head) // 100)) + len(work.text) % 100
    length = max(len(work.text), 2 * len(head)) if full else short
    body = twins.scrambled(work.text, length - len(head) - length // 4, rng)
    ending = work.text[-2:]  # so that stripping it has the same effect
    repeated = body[: length // 4 - len(ending)] + ending
    return head + repeated + body[len(repeated) :] + repeated


def repair_text(work: Work, rng: random.Random) -> str:
    """A twin whose validation part has unseen pairs, as the text's has."""
    text = twin(work, rng, full=False, shortest=REPAIR_LENGTH)
    ending = rng.choices(work(step.vocabulary), k=len(text) // 100)
    return text[: -len(ending) - 2] + "".join(ending) + text[-2:]


def sizes(work: Work) -> list[int]:
    return [len(work(step.ids, part)) for part in ("all", "train", "validation")]


def cautions(work: Work) -> Iterator[str]:
    if not work(step.unseen):
        yield "mle_val_loss: no validation pair is unseen, so this loss is finite."
    if len(work.text) <= step.LOOP_PAIRS + 1:
        yield "loop_check: the text has no more than 10,000 pairs, so this is the loss again."


def _line_by_line(line_ends_kept: bool) -> Mistake:
    def counts(work: Work, part: str) -> Tensor:
        table = work(BIGRAMS.pairs, part).clone()
        if "\n" in (labels := work(step.vocabulary)):
            table[labels.index("\n")] = 0
            table[:, labels.index("\n")] *= line_ends_kept
        return table

    return Mistake("missed_pairs", {BIGRAMS.counts: counts})


def _on_top_of_all(work: Work, part: str) -> Tensor:
    counts: Tensor = work(BIGRAMS.counts, "all") + work(BIGRAMS.pairs, part)
    return counts


def _whole_alphabet(work: Work) -> tuple[str, ...]:
    return tuple(sorted(set(work.text)))


NOT_RESET = Mistake(
    None, {(BIGRAMS.counts, "train"): _on_top_of_all}, facts={"remark": "not_reset"}
)
COUNTS = counts_check(BIGRAMS, [_line_by_line(False), _line_by_line(True)])
PROBABILITIES = probabilities_check(BIGRAMS, [mistakes.BY_COLUMN_TOTALS])

ASSIGNMENT = Assignment(
    checks=[
        Text(
            "text",
            given_text,
            altered="altered_text",
            beside=({}, {characters: _whole_alphabet}),
            mistakes=[
                Mistake("altered_text", {given_text: lambda work: work.text.lower()}),
                Mistake("altered_text", {given_text: lambda work: work.text.replace("\n", "")}),
            ],
        ),
        Vocabulary("vocabulary", step.vocabulary),
        Codec("codec", step.vocabulary),
        COUNTS,
        Number("zero_cells", step.zero_cells),
        PROBABILITIES,
        Picture("heatmap", BIGRAMS.drawable),
        TextSample("sample", BIGRAMS.sampler, mistakes=sample.MISTAKES),
        loss_check(BIGRAMS, step.first_characters),
        Number("loss_units", step.bits, part="bits per character", mistakes=mistakes.BITS),
        Number("loss_units", step.perplexity, part="perplexity", mistakes=mistakes.PERPLEXITY),
        Number("uniform_loss", step.uniform_loss),
        Number("loop_check", BIGRAMS.loss, ("all", "loop"), known_by=step.LOOP_PAIRS),
        Number("backwards_loss", step.backwards_loss),
        Number("mle_loss", BIGRAMS.unsmoothed_loss, ("all", "all")),
        # Before the training loss, since a wrong split is charged here.
        Number(
            "val_loss",
            step.validation_loss,
            mistakes=[*held_out.MISTAKES, NOT_RESET],
            infer=held_out.other_splits(BIGRAMS),
            charge_after="train_loss",
        ),
        Number("train_loss", step.training_loss),
        Number(
            "unseen",
            step.unseen,
            mistakes=[Mistake("distinct_not_total", {step.unseen: step.distinct_unseen})],
        ),
        Number("mle_val_loss", step.unsmoothed_validation_loss, infer=mistakes.guarded_logarithms),
        Number("trigram_loss", step.trigram_loss, ("all", "all"), mistakes=mistakes.TRIGRAM_AXES),
        Number("trigram_val_loss", step.trigram_validation_loss),
    ],
    forms=[
        forms.FLOAT32_SUMS,
        forms.OVER_CHARACTERS,
        forms.EMPTY_ROWS_UNIFORM,
        held_out.ONE_OFF,
        [{step.backwards_loss: step.reversed_text_loss}],
        [{step.loop_characters: lambda: step.LOOP_PAIRS}],
    ],
    bystanders=[
        Part("ids", step.ids, ("all",), labels=step.vocabulary, charged_to="counts"),
        Part("train", step.ids, ("train",), labels=step.vocabulary, charged_to="val_loss"),
        Part("held_out", step.ids, ("validation",), labels=step.vocabulary, charged_to="val_loss"),
        replace(COUNTS, id="train_counts", args=("train",), charged_to="val_loss"),
        replace(
            COUNTS,
            id="held_out_counts",
            step=BIGRAMS.weights,
            args=("validation",),
            charged_to="val_loss",
        ),
        replace(PROBABILITIES, id="train_probabilities", args=("train",), charged_to="val_loss"),
        unsmoothed_table(BIGRAMS, "all", charged_to="mle_loss"),
        unsmoothed_table(BIGRAMS, "train", charged_to="mle_val_loss"),
        Number("unsmoothed_train_loss", BIGRAMS.unsmoothed_loss, ("train", "train")),
        Number("trigram_train_loss", step.trigram_loss, ("train", "train")),
    ],
    twin=twin,
    repair_text=repair_text,
    sizes=sizes,
    figures=step.figures,
    cautions=cautions,
    stand_in=stand_in.build,
)
