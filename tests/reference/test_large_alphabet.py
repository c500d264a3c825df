"""With many symbols the trigram cube is condensed, and gives what the full one gives."""

import random

import pytest
from grader.reference.common import mistakes
from grader.reference.step1 import solution
from torch.overrides import TorchFunctionMode

from grader.checks import Work

SYMBOLS = [chr(0x4E00 + at) for at in range(500)]
BY_ROW = ("missed_pairs", "counted_twice", "no_smoothing", "unsmoothed_denominator", "sum_not_mean")
MISTAKES = [*mistakes.COUNTING, *mistakes.NORMALIZING, *mistakes.SCORING]


def losses(work):
    return work(solution.trigram_loss, "all", "all"), work(solution.trigram_validation_loss)


@pytest.mark.parametrize(
    "swaps", [{}, *(each.swaps for each in MISTAKES if each.diagnosis in BY_ROW)]
)
def test_the_condensed_cube_gives_the_same_losses(monkeypatch, swaps):
    text = "".join(random.Random(0).choices(SYMBOLS[:12], range(1, 13), k=5000))
    in_full = losses(Work(text).given(swaps))
    monkeypatch.setattr(solution, "LARGEST_FULL_CUBE", 0)
    assert losses(Work(text).given(swaps)) == pytest.approx(in_full, rel=1e-12)


def test_no_table_has_a_row_for_each_context():
    sizes = []

    class Measuring(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            sizes.append(getattr(result, "nbytes", 0))
            return result

    with Measuring():
        losses(Work("".join(random.Random(0).choices(SYMBOLS, k=50_000))))
    assert 0 < max(sizes) < 10**7
