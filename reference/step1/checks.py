"""The default assignment: what is graded, in the order in which one result follows from another."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from grader.checks import (
    Assignment,
    Codec,
    Mistake,
    Number,
    Picture,
    Text,
    View,
    Vocabulary,
    Work,
    given_text,
)
from grader.records.evidence import Observation, String

from ..common import forms, mistakes, sampling, twins
from ..common.checks import counts_check, loss_check, probabilities_check, unsmoothed_table
from ..common.sampling import Chain, Method, Sample
from ..common.steps import characters
from . import held_out, stand_in
from . import solution as step
from .solution import BIGRAMS

SAMPLE_LENGTH = 100
OPENING = 200  # the twin starts as the text does, for notebooks that make sure of their file


@dataclass(frozen=True, eq=False)
class TextSample(Sample):
    def method_of(self, string: String, model: Chain, view: View) -> Method | None:
        content = string.content[:3000]
        content = content if "\n" in content.rstrip("\n") else content.replace("\\n", "\n")
        if len(content) < SAMPLE_LENGTH or len(string.content) > len(view.work.text) / 4 + 20_000:
            return None
        ids = _ids(content, model.labels)
        drawn = (ids[:-1] >= 0) & (ids[1:] >= 0)
        if drawn.sum() < max(SAMPLE_LENGTH - 1, 0.8 * len(ids)):
            return None
        made = sampling.best_method(model, ids[:-1][drawn], ids[1:][drawn], view.tolerances.sample)
        if made == "greedy":
            return made
        too_plain = made == "chain" and len(set(content)) < min(10, len(model.labels) / 3)
        return (
            None
            if too_plain or _reads_like_the_text(content, view) > -math.log(view.tolerances.sample)
            else made
        )

    def may_be_accused(self, observation: Observation, view: View) -> bool:
        assert isinstance(observation.value, String)
        content = observation.value.content
        # Prose is no claim to a sample. Gibberish that is written in the code is.
        return self.is_in_source(content, view) and _reads_like_the_text(content, view) < -10


def _ids(content: str, labels: tuple[str, ...]) -> sampling.Ids:
    index = {label: at for at, label in enumerate(labels)}
    return np.array([index.get(character, -1) for character in content])


def _reads_like_the_text(content: str, view: View) -> float:
    """The log-likelihood ratio of trigrams to bigrams, which is high for excerpts and prose."""
    work = view.work
    windows = [content[at : at + 40] for at in range(0, min(len(content), 400) - 40, 60)]
    if len(set(content)) > 5 and sum(window in work.text for window in windows) > len(windows) / 2:
        return math.inf
    ids, size = _ids(content, work(step.vocabulary)), len(work(step.vocabulary))
    known = (ids[:-2] >= 0) & (ids[1:-1] >= 0) & (ids[2:] >= 0)
    first, second, third = ids[:-2][known], ids[1:-1][known], ids[2:][known]
    bigram = work(BIGRAMS.probabilities, "all").numpy()[second, third]
    rows = work(step.triples, "all").numpy()[work(step.context_rows).numpy()[first * size + second]]
    trigram = (rows[np.arange(len(third)), third] + bigram) / (rows.sum(axis=1) + 1)
    return float(np.log(0.9 * trigram / bigram + 0.1).sum())


def _every_pair(work: Work) -> str:
    labels = work(step.vocabulary)
    return "".join(labels[a] + labels[b] for a, b in work(BIGRAMS.pairs, "all").nonzero().tolist())


def twin(work: Work, rng: random.Random, full: bool) -> str:
    """Its training part has every pair of the text, and its last quarter repeats earlier text.

    So no lookup fails on it, no validation pair is unseen, and the unsmoothed loss is finite.
    """
    head = work.text[:OPENING] + work(_every_pair)
    # The same last digits, so that every way of rounding a split rounds alike on both.
    short = max(twins.SHORT, 400 * (len(head) // 100)) + len(work.text) % 100
    length = max(len(work.text), 2 * len(head)) if full else short
    body = twins.scrambled(work.text, length - len(head) - length // 4, rng)
    ending = work.text[-2:]  # so that stripping it has the same effect
    repeated = body[: length // 4 - len(ending)] + ending
    return head + repeated + body[len(repeated) :] + repeated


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


def _whole_alphabet(work: Work) -> tuple[str, ...]:
    return tuple(sorted(set(work.text)))


COUNTS = counts_check(
    BIGRAMS, [_line_by_line(False), _line_by_line(True)], siblings=[(BIGRAMS.counts, "train")]
)
PROBABILITIES = probabilities_check(
    BIGRAMS,
    [mistakes.BY_COLUMN_TOTALS],
    siblings=[
        (BIGRAMS.probabilities, "train"),
        (BIGRAMS.unsmoothed, "all"),
        (BIGRAMS.unsmoothed, "train"),
    ],
)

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
        TextSample("sample", sampling.sampler, (BIGRAMS,), mistakes=sampling.MISTAKES),
        loss_check(BIGRAMS),
        Number("loss_units", step.bits, part="bits per character", mistakes=mistakes.BITS),
        Number("loss_units", step.perplexity, part="perplexity", mistakes=mistakes.PERPLEXITY),
        Number("uniform_loss", step.uniform_loss),
        Number("loop_check", BIGRAMS.loss, ("all", "loop")),
        Number("backwards_loss", step.backwards_loss),
        Number("mle_loss", BIGRAMS.unsmoothed_loss, ("all", "all")),
        # Before the training loss, since a wrong split is charged here.
        Number(
            "val_loss",
            step.validation_loss,
            mistakes=held_out.MISTAKES,
            infer=held_out.other_splits(BIGRAMS),
            yields_to="train_loss",
        ),
        Number("train_loss", step.training_loss),
        Number(
            "unseen",
            step.unseen,
            mistakes=[Mistake("distinct_not_total", {step.unseen: step.distinct_unseen})],
        ),
        Number("mle_val_loss", step.unsmoothed_validation_loss),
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
        Text("train_text", step.text_of, ("train",)),
        Text("validation_text", step.text_of, ("validation",)),
        replace(COUNTS, args=("train",)),
        replace(COUNTS, args=("validation",)),
        replace(PROBABILITIES, args=("train",)),
        unsmoothed_table(BIGRAMS, "all"),
        unsmoothed_table(BIGRAMS, "train"),
        Number("unsmoothed_train_loss", BIGRAMS.unsmoothed_loss, ("train", "train")),
        Number("trigram_train_loss", step.trigram_loss, ("train", "train")),
    ],
    twin=twin,
    figures=step.figures,
    cautions=cautions,
    stand_in=stand_in.build,
)
