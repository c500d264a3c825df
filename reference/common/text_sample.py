"""Tells a sample of a running text from an excerpt, from prose, and from a wrong sampler's."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from grader.checks import Chain, Sample, View, Work
from grader.checks.sample import Ids, Method, best_method
from grader.records.evidence import Observation, String

from .steps import Labels, encode

SAMPLE_LENGTH = 100


@dataclass(frozen=True, eq=False)
class TextSample(Sample):
    def method_of(self, content: str, model: Chain, draws: bool, view: View) -> Method | None:
        if len(content) > len(view.work.text) / 4 + 20_000 or self.is_too_short(content):
            return None
        content = content[:3000]
        content = content if "\n" in content.rstrip("\n") else content.replace("\\n", "\n")
        ids = _ids(content, model.labels)
        drawn = (ids[:-1] >= 0) & (ids[1:] >= 0)
        if drawn.sum() < max(SAMPLE_LENGTH - 10, 0.8 * len(ids)):
            return None
        made = best_method(model, ids[:-1][drawn], ids[1:][drawn], view.tolerances.sample)
        if made == "greedy":
            return made
        too_plain = (
            made == "chain" and not draws and len(set(content)) < min(10, len(model.labels) / 3)
        )
        is_real = _reads_like_the_text(content, view) > -math.log(view.tolerances.sample)
        return None if too_plain or is_real else made

    def is_too_short(self, content: str) -> bool:
        return len(content) < SAMPLE_LENGTH - 5  # a word may have been taken for a label

    def may_be_accused(self, observation: Observation, view: View) -> bool:
        assert isinstance(observation.value, String)
        # Prose is no claim to a sample. Gibberish that is written in the code is.
        is_written = view.lineage.is_literal(observation)
        return is_written and _reads_like_the_text(observation.value.content[:3000], view) < -10


def _ids(content: str, labels: Labels) -> Ids:
    index = {label: at for at, label in enumerate(labels)}
    return np.array([index.get(character, -1) for character in content])


def _alphabet(work: Work) -> Labels:
    return tuple(sorted(set(work.text)))


def _grams(work: Work, length: int) -> tuple[Tensor, Tensor]:
    """Each run of this many characters as one number, in order, and how often it occurs."""
    ids, size = encode(work.text, work(_alphabet)), len(work(_alphabet))
    codes = _codes(ids, size, length)
    if size**length > len(codes):
        return torch.unique(codes, return_counts=True)  # type: ignore[no-any-return]
    return torch.arange(size**length), torch.bincount(codes, minlength=size**length)


def _codes(ids: Tensor, size: int, length: int) -> Tensor:
    codes = ids[: len(ids) - length + 1]
    for at in range(1, length):
        codes = ids[at : len(ids) - length + 1 + at].add(codes, alpha=size)
    return codes


def _reads_like_the_text(content: str, view: View) -> float:
    """The log-likelihood ratio of trigrams to bigrams, which is high for excerpts and prose."""
    work = view.work
    windows = [content[at : at + 40] for at in range(0, min(len(content), 400) - 40, 60)]
    if len(set(content)) > 5 and sum(window in work.text for window in windows) > len(windows) / 2:
        return math.inf
    ids, size = torch.from_numpy(_ids(content, work(_alphabet))), len(work(_alphabet))
    known = (ids[:-2] >= 0) & (ids[1:-1] >= 0) & (ids[2:] >= 0)

    def count(start: int, length: int) -> Tensor:
        codes = _codes(ids[start:], size, length)[: len(known)][known]
        listed, counts = work(_grams, length)
        at = torch.searchsorted(listed.long(), codes).clamp(max=len(listed) - 1)
        return (counts[at] * (listed[at] == codes)).double()

    bigram = (count(1, 2) + 1) / (count(1, 1) + size)
    trigram = (count(0, 3) + bigram) / (count(0, 2) + 1)
    return float((0.9 * trigram / bigram + 0.1).log().sum())
