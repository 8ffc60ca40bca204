"""How far the music after, and up to, one note repeats the music at each other note."""

import numpy as np
from numpy.typing import NDArray

from transphrase.melody import Bools

Bytes = NDArray[np.uint8]


def likeness(symbols: NDArray[np.int16], real: Bools) -> tuple[Bytes, Bytes]:
    """For symbols (windows, alphabets, notes), two arrays (notes, notes, windows, alphabets).

    The first compares what starts on notes i and j, the second what ends on them. A match counts
    63, and three quarters as much for each note further off, so a varied repeat still shows. A note
    is not compared with itself.
    """
    size = symbols.shape[2]
    steps = np.arange(size, dtype=np.int16)
    symbols = np.where(real[:, None], symbols, -1 - steps)
    # Notes first and windows last, so that each step below works on one long row.
    rows = np.ascontiguousarray(symbols.transpose(2, 0, 1))
    ahead = (rows[:, None] == rows[None]).view(np.uint8) * np.uint8(63)
    ahead[steps, steps] = 0
    behind = ahead.copy()
    for note in range(1, size):
        later, earlier = ahead[-note, 1:], behind[note - 1, :-1]
        ahead[-note - 1, :-1] += later - (later >> 2)
        behind[note, 1:] += earlier - (earlier >> 2)
    return ahead, behind
