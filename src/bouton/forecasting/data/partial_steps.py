"""Find the steps that the rows cover only in part, such as a month that is not over."""

import numpy as np

from bouton.core.arrays import Bools, Ints

# A sum lacks too much with under this share of the readings that a step usually has.
_MIN_COVERAGE = 0.95


def _ends(series: Ints) -> tuple[Bools, Bools]:
    return np.diff(series, prepend=-1) != 0, np.diff(series, append=-1) != 0


def has_fewest_rows(sizes: Ints, series: Ints) -> Bools:
    """Which first and last steps have fewer rows than any other."""
    is_end = np.logical_or(*_ends(series))
    return np.asarray(is_end & (sizes < (0 if is_end.all() else sizes[~is_end].min())))


def is_cut_off(before: Ints, after: Ints, series: Ints) -> Bools:
    """Which first steps begin unusually late, and which last steps stop unusually early.

    `before` and `after` are the times that each step has free before its first row and after its
    last. Regular readings leave none, and sparse sales much.
    """
    is_cut = np.zeros(len(series), bool)
    for free, is_end in zip((before, after), _ends(series), strict=True):
        usual, long = (0, 0) if is_end.all() else np.quantile(free[~is_end], [0.5, 0.9])
        is_cut |= is_end & (free > max(long + 2 * (long - usual), 0))
    return is_cut


def lacks_readings(counts: Ints, expected: Ints) -> Bools:
    coverage = counts / np.maximum(expected, 1)
    return np.asarray(coverage < _MIN_COVERAGE * min(np.median(coverage), 1))
