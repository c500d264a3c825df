"""The reference gives the published values, and agrees with naive loops."""

import math
import random
import weakref
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from grader.reference.names import checks as names
from grader.reference.step1 import checks as step1
from grader.reference.step1 import solution, stand_in
from helpers import COURSE, needs_course_files
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.checks import Number, Work

PUBLISHED = {
    "zero_cells": 2822, "loss": 2.4549, "bits per character": 3.5417, "perplexity": 11.646,
    "uniform_loss": 4.1744, "loop_check": 2.4527, "backwards_loss": 4.6647, "mle_loss": 2.4526,
    "train_loss": 2.4546, "val_loss": 2.4819, "unseen": 187, "mle_val_loss": math.inf,
    "trigram_loss": 1.9532, "trigram_val_loss": 2.0684,
}  # fmt: skip


def numbers(work, assignment=step1.ASSIGNMENT):
    return {
        check.part or check.id: check.expected(work)
        for check in assignment.checks
        if isinstance(check, Number)
    }


@pytest.fixture(scope="module", params=["stand-in", pytest.param("real", marks=needs_course_files)])
def course(request):
    return Work(
        stand_in.build()
        if request.param == "stand-in"
        else (COURSE / "data" / "input.txt").read_text()
    )


def test_the_published_checkpoints(course):
    assert (len(course.text), len(course(solution.vocabulary))) == (1_115_394, 65)
    computed = numbers(course)
    assert {
        name: round(value, 3 if name == "perplexity" else 4) for name, value in computed.items()
    } == PUBLISHED
    close = {
        "loss": 2.4549432,
        "train_loss": 2.4545714,
        "mle_loss": 2.4525654,
        "loop_check": 2.4527054,
        "val_loss": 2.4818894,
    }
    assert {name: round(computed[name], 7) for name in close} == close


def test_the_published_figures_that_are_not_graded(course):
    figures = solution.figures(course)
    assert [round(share, 1) for share in figures.pop("percent_after_capital").values()] == [
        51.0,
        32.9,
        6.9,
    ]
    assert list(figures.pop("commonest_unseen").items()) == [("SP", 63), ("EB", 42), ("NZ", 37)]
    assert {name: round(value, 4) for name, value in figures.items()} == {
        "pairs": 1_115_393, "q": 609, "q_then_u": 609, "ever_followed_by_space": 46,
        "train_characters": 1_003_854, "validation_characters": 111_540, "distinct_unseen": 23,
        "unsmoothed_train_loss": 2.4519, "trigram_train_loss": 1.9526, "trigram_unseen": 1553,
    }  # fmt: skip


@pytest.mark.parametrize("seed", range(4))
def test_a_twin_has_the_alphabet_but_none_of_the_values(course, seed):
    full = seed == 0
    twin = Work(step1.twin(course, random.Random(seed), full))
    assert set(twin.text) == set(twin.text[: int(0.9 * len(twin.text))]) == set(course.text)
    assert len(twin.text) == len(course.text) if full else len(twin.text) < 50_000
    ours, theirs = numbers(twin), numbers(course)
    assert [name for name in ours if math.isclose(ours[name], theirs[name], rel_tol=1e-3)] == [
        "uniform_loss"
    ]
    assert ours["unseen"] == 0
    assert math.isfinite(ours["mle_val_loss"])


def naive_loss(fitted, scored, size, added=1):
    counts, totals = Counter(fitted), Counter(gram[:-1] for gram in fitted)
    chances = [(counts[gram] + added) / (totals[gram[:-1]] + added * size) for gram in scored]
    return -sum(map(math.log, chances)) / len(chances)


def grams(text, length):
    return [text[at : at + length] for at in range(len(text) - length + 1)]


@settings(max_examples=60)
@given(st.text("ab \nÉ字", min_size=40, max_size=200))
def test_the_reference_agrees_with_naive_loops(text):
    size, cut, work = len(set(text)), int(0.9 * len(text)), Work(text)
    pairs, train, validation = grams(text, 2), grams(text[:cut], 2), grams(text[cut:], 2)
    naive = {
        "zero_cells": size**2 - len(set(pairs)),
        "loss": naive_loss(pairs, pairs, size),
        "uniform_loss": math.log(size),
        "backwards_loss": naive_loss(pairs, [pair[::-1] for pair in pairs], size),
        "mle_loss": naive_loss(pairs, pairs, size, added=0),
        "train_loss": naive_loss(train, train, size),
        "val_loss": naive_loss(train, validation, size),
        "unseen": sum(pair not in train for pair in validation),
        "trigram_loss": naive_loss(grams(text, 3), grams(text, 3), size),
        "trigram_val_loss": naive_loss(grams(text[:cut], 3), grams(text[cut:], 3), size),
    }
    assert {name: numbers(work)[name] for name in naive} == pytest.approx(naive)
    labels = sorted(set(text))
    assert work(solution.BIGRAMS.counts, "all").tolist() == [
        [pairs.count(a + b) for b in labels] for a in labels
    ]


@given(st.lists(st.text("abcé", min_size=1, max_size=6), min_size=1, max_size=20), st.booleans())
def test_the_names_reference_agrees_with_a_naive_loop(listed, two_tokens):
    pairs = [a + b for name in listed for a, b in pairwise(f"^{name}{'$' if two_tokens else '^'}")]
    work = Work("\n".join(listed)).given(names.ASSIGNMENT.forms[0][0] if two_tokens else {})
    size = len(set("".join(pairs)))
    assert numbers(work, names.ASSIGNMENT)["loss"] == pytest.approx(naive_loss(pairs, pairs, size))


@needs_course_files
def test_the_published_losses_over_names():
    work = Work((COURSE / "data" / "names.txt").read_text())
    two_tokens, float32_sum = (group[0] for group in names.ASSIGNMENT.forms)
    losses = [
        numbers(work.given(form), names.ASSIGNMENT)["loss"]
        for form in ({}, two_tokens, float32_sum)
    ]
    assert [round(loss, 4) for loss in losses] == [2.4546, 2.4547, 2.4544]


def test_large_mistaken_values_are_forgotten_and_then_computed_again():
    alive = weakref.WeakValueDictionary()

    def halves(work):
        fill = work.use(float)()
        alive[fill] = whole = np.full(100_000, fill)
        return whole[:50_000], whole[50_000:]

    work = Work("").for_one_student()
    versions = [work.given({float: lambda fill=fill: fill}) for fill in range(30)]
    assert [each(halves)[0][0] for each in versions * 2] == [*range(30)] * 2
    assert 0 < len(alive) < 10
