"""Small array operations that several parts need."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def running_sum(values: NDArray[Any]) -> NDArray[Any]:
    """Sums such that entry `stop` minus entry `start` is the sum over that range.

    >>> running_sum(np.array([2, 3, 4])).tolist()
    [0, 2, 5, 9]
    """
    return np.concatenate(([0], values.cumsum()))


def nearest(rising: NDArray[np.float64 | np.int64], values: ArrayLike) -> NDArray[np.int64]:
    """For each value, the index of the closest entry of `rising`.

    >>> nearest(np.array([0.0, 1, 4]), [-1, 2, 3]).tolist()
    [0, 1, 2]
    """
    return np.asarray(((rising[1:] + rising[:-1]) / 2).searchsorted(np.asarray(values)))


def ranges(
    starts: NDArray[np.int64], sizes: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Several ranges laid end to end: each value's range, and the value.

    >>> [part.tolist() for part in ranges(np.array([5, 9]), np.array([2, 1]))]
    [[0, 0, 1], [5, 6, 9]]
    """
    owner = np.arange(len(sizes)).repeat(sizes)
    return owner, np.arange(len(owner)) + (starts - sizes.cumsum() + sizes)[owner]
