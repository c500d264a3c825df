"""A wrong table's pictures are chosen to show what is wrong with it."""

import numpy as np

from grader.checks.drawing import curve, draw_table

COUNTS = np.arange(1.0, 17).reshape(4, 4)
RIGHT = COUNTS / COUNTS.sum(1, keepdims=True)


def panels(table):
    return draw_table("ab \n", table, RIGHT, ~np.isclose(table, RIGHT), ("now", "next")).panels


def test_a_right_table_is_shown_alone():
    assert [each.kind for each in panels(RIGHT)] == ["heatmap"]


def test_rows_that_should_sum_alike_show_their_sums():
    yours, expected, sums, _ = panels(COUNTS / COUNTS.sum())
    assert yours.shades != expected.shades == panels(RIGHT)[0].shades
    assert np.allclose(sums.heights, COUNTS.sum(1) / 136) and np.isclose(sums.level[1], 1)


def test_the_worst_cells_are_listed_and_nan_is_the_worst():
    table = RIGHT.copy()
    table[0, 1], table[2, 0] = 0.9, np.nan
    yours, _, where, worst = panels(table)
    assert "NaN" in yours.caption and "differs" in where.caption
    assert worst.headings[:2] == ("now", "next")
    assert worst.rows == (("\N{OPEN BOX}", "a", "nan", "0.21429"), ("a", "b", "0.9", "0.2"))


def test_there_is_no_black_square():
    assert [each.kind for each in panels(RIGHT[::-1])] == ["heatmap", "heatmap", "listing"]


def test_a_table_of_another_magnitude_still_shows_its_pattern():
    yours, expected, *_ = panels(RIGHT * 1024)
    assert yours.shades == expected.shades and "The darkest is 409.6" in yours.caption


def test_a_curve_is_thinned_and_keeps_its_ends():
    points = curve("Loss", [*enumerate(range(5000)), (5000, np.inf)], ("step", "loss")).points
    assert (len(points), points[0], points[-1]) == (300, (0, 0), (4999, 4999))
