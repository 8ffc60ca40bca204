"""The correlative matrix method: the longest closed pattern of under 30 morphetic pitches.

The matrix's diagonals are runs of equal symbols. The same runs are found here by refining the
classes of equal substrings one symbol at a time, which needs no square array.
"""

import numpy as np

from transphrase.arrays import running_sum
from transphrase.melody import Ints, Melody, Theme, without_overlaps
from transphrase.themes.method import Finder, Wishes
from transphrase.tonality import major_tonic, scale_steps

LONGEST, SHORTEST = 29, 3


def finder(wishes: Wishes, model: None) -> Finder:
    return lambda melodies: [(melody, _themes(melody, wishes.top)) for melody in melodies]


def _themes(melody: Melody, top: int) -> list[Theme]:
    """Longest first, then most frequent, then earliest. No two themes share a note."""
    classes = _classes(scale_steps(melody.pitch, major_tonic(melody)) + 7)
    taken = np.zeros(len(melody), dtype=np.bool_)
    themes: list[Theme] = []
    for length in range(len(classes), SHORTEST - 1, -1):
        places, kinds = classes[length - 1]
        while len(themes) < top:
            running = running_sum(taken)
            free = running[places + length] == running[places]
            if not (starts := _best(places[free], kinds[free], length)):
                break
            spans = without_overlaps((start, start + length) for start in starts)
            for start, stop in spans:
                taken[start:stop] = True
            themes.append(Theme(spans))
    return themes


def _classes(symbols: Ints) -> list[tuple[Ints, Ints]]:
    """For each length from 1, where a repeated substring starts, and which one it is."""
    places, kinds, found = np.arange(len(symbols)), np.zeros(len(symbols), dtype=np.int64), []
    for length in range(1, LONGEST + 1):
        fits = places + length <= len(symbols)
        places, keys = places[fits], kinds[fits] * 128 + symbols[places[fits] + length - 1]
        _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
        places, kinds = places[counts[kinds] > 1], kinds[counts[kinds] > 1]
        if not len(places):
            break
        found.append((places, kinds))
    return found


def _best(places: Ints, kinds: Ints, length: int) -> list[int]:
    """The starts of the commonest substring that occurs twice without overlapping itself."""
    if not len(places):
        return []
    first = np.full(kinds.max() + 1, places.max())
    np.minimum.at(first, kinds, places)
    is_apart = np.bincount(kinds, places >= first[kinds] + length) > 0
    counts = (np.bincount(kinds) * is_apart)[kinds]
    starts: list[int] = places[kinds == kinds[counts.argmax()]].tolist() if counts.any() else []
    return starts
