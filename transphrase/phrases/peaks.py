"""The one peak picker, for every method that yields boundary strengths."""

import numpy as np

from transphrase.melody import Bools, Floats

LEAST_HISTORY = 5
"""Fewer strengths than this give no usable deviation, so no peak comes before them."""


def peaks(strength: Floats, k: float) -> Bools:
    """Along the last axis, the local maxima that stand out from the strengths before them.

    A peak is `k` standard deviations above their mean, with weights that rise linearly so that
    recent strengths count most.

    >>> peaks(np.array([1.0, 2, 1, 1, 2, 9, 1, 2, 1]), k=1.5).nonzero()[0].tolist()
    [5]
    """
    weight = np.arange(1, strength.shape[-1])
    earlier, total = strength[..., :-1], weight.cumsum()
    mean = (weight * earlier).cumsum(-1) / total
    variance = np.maximum((weight * earlier**2).cumsum(-1) / total - mean**2, 0)
    found = np.zeros(strength.shape, dtype=np.bool_)
    found[..., 1:] = strength[..., 1:] > np.maximum(earlier, mean + k * np.sqrt(variance))
    found[..., :-1] &= earlier >= strength[..., 1:]
    found[..., :LEAST_HISTORY] = False
    return found
