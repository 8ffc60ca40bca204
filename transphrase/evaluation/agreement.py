"""Agreement on yes-or-no items. Each measure is a function of counts that add up over melodies.

The counts lie along the last axis, and a measure that is undefined is NaN.
"""

import numpy as np

from transphrase.melody import Bools, Floats


def pair_table(one: Bools, other: Bools) -> Floats:
    """How many items got no and no, no and yes, yes and no, yes and yes."""
    return np.bincount(2 * one + other, minlength=4).astype(np.float64)


def cohen(table: Floats) -> Floats:
    """
    >>> float(cohen(np.array([20.0, 5, 10, 15])))
    0.4
    """
    neither, second, first, both = np.moveaxis(table, -1, 0)
    by_chance = (both + first) * (first + neither) + (both + second) * (second + neither)
    return _divide(2 * (both * neither - first * second), by_chance)


def panel_counts(ratings: Bools) -> Floats:
    """What `fleiss` and `krippendorff` need of (annotators, items). Panels may differ in size."""
    size, items = ratings.shape
    yes = ratings.sum(axis=0)
    clashes = 2 * (yes * (size - yes)).sum() / (size - 1)
    return np.array([items, yes.sum() / size, clashes / size, size * items, yes.sum(), clashes])


def fleiss(counts: Floats) -> Floats:
    items, yes, clashes = np.moveaxis(counts, -1, 0)[:3]
    return 1 - _divide(clashes * items, 2 * yes * (items - yes))


def krippendorff(counts: Floats) -> Floats:
    ratings, yes, clashes = np.moveaxis(counts, -1, 0)[3:]
    return 1 - _divide(clashes * (ratings - 1), 2 * yes * (ratings - yes))


def _divide(top: Floats, bottom: Floats) -> Floats:
    quotient: Floats = top / np.where(bottom > 1e-9, bottom, np.nan)
    return quotient
