"""The likelihood test tells samplers apart on the shortest sample that the rubric accepts."""

import numpy as np
import pytest
from grader.reference.step1 import stand_in
from grader.reference.step1.solution import BIGRAMS

from grader.checks import Work
from grader.checks.sample import best_method


@pytest.fixture(scope="module")
def chain():
    return Work(stand_in.build())(BIGRAMS.chain)


def verdicts(chain, rows, trials):
    rng, cumulative = (
        np.random.default_rng(0),
        (rows / rows.sum(axis=1, keepdims=True)).cumsum(axis=1),
    )
    ids = np.zeros((100, trials), dtype=np.int64)
    for step in range(1, 100):
        ids[step] = (cumulative[ids[step - 1], :-1] < rng.random((trials, 1))).sum(axis=1)
    return {best_method(chain, sample[:-1], sample[1:], 1e-7) for sample in ids.T}


def test_a_right_sampler_passes(chain):
    assert verdicts(chain, chain.rows, 3000) == {"chain"}


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        (lambda chain: 1.0 * (chain.rows == chain.rows.max(axis=1, keepdims=True)), "greedy"),
        (lambda chain: chain.rows[[0] * 65], "ignores_context"),
        (lambda chain: np.tile(chain.frequencies, (65, 1)), "ignores_context"),
        (lambda chain: np.ones((65, 65)), "ignores_context"),
        (lambda chain: chain.rows.T, "other"),
    ],
)
def test_a_wrong_sampler_is_named(chain, wrong, verdict):
    assert verdicts(chain, wrong(chain), 200) == {verdict}
