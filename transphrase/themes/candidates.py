"""Runs of phrases that come again, with their occurrences."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transphrase.arrays import running_sum
from transphrase.melody import Floats, Ints, Melody
from transphrase.themes.matching import Matcher, Matches

LEAST_BARS, MOST_BARS = 1.2, 9.2
LEAST_NOTES, MOST_PHRASES = 5, 12
MOST_OCCURRENCES = 64
BLOCK_NOTES = 256
"""Stretches that start within this many notes are matched together."""
_BY_CHANCE = 0.3


class Candidates(NamedTuple):
    """A row for each candidate. Column 0 is the run itself, and unused columns are empty spans."""

    start: Ints
    stop: Ints
    similarity: Floats
    transposed: Floats

    def inside(self, values: NDArray[Any], skip: int = 0) -> Floats:
        """The sum of `values` over each occurrence's notes, less its first `skip`."""
        running = running_sum(values)
        sums: Floats = running[self.stop] - running[np.minimum(self.start + skip, self.stop)]
        return sums


class Survey(NamedTuple):
    candidates: Candidates
    phrases: list[Matches]
    """For each phrase on its own, in blocks."""


def bar_length(melody: Melody, pulse: float) -> float:
    """A melody with no bars is counted in eights of its usual note."""
    if melody.bars is None or len(melody.bars) < 2:
        return 8 * pulse
    return max(float(np.sort(np.diff(melody.bars))[(len(melody.bars) - 1) // 2]), 2 * pulse)


def survey(matcher: Matcher, ends: Sequence[int], least_similarity: float) -> Survey:
    melody = matcher.melody
    found, phrases = [], []
    for start, stop, is_phrase, is_candidate in _blocks(melody, ends, matcher.pulse):
        matches = matcher.matches(start, stop)
        phrases.append(
            Matches(
                matches.similarity[is_phrase],
                matches.start[is_phrase],
                matches.stop[is_phrase],
                matches.transposed,
            )
        )
        notes = (stop - start)[:, None]
        # Among many notes, a short match is more likely to be chance, above all a transposed one.
        evidence = (matches.similarity - _BY_CHANCE) * notes - 1.5 * matches.transposed
        allowed = (matches.similarity >= least_similarity) & (
            evidence >= min(np.log(len(melody)), 6)
        )
        found.append(_occurrences(start, stop, matches, allowed & is_candidate[:, None]))
    width = max(part.start.shape[1] for part in found)
    columns = (
        np.vstack([np.pad(array, ((0, 0), (0, width - array.shape[1]))) for array in arrays])
        for arrays in zip(*found, strict=True)
    )
    return Survey(Candidates(*columns), phrases)


def _blocks(melody: Melody, ends: Sequence[int], pulse: float) -> Iterator[tuple[Ints, ...]]:
    edges = np.array([-1, *ends]) + 1
    first = np.arange(len(ends))[:, None]
    last = first + np.arange(1, MOST_PHRASES + 1)
    start, stop = np.broadcast_arrays(edges[first], edges[np.minimum(last, len(ends))])
    bars = (melody.offset[stop - 1] - melody.onset[start]) / bar_length(melody, pulse)
    is_phrase = last == first + 1
    is_candidate = (bars >= LEAST_BARS) | (is_phrase & (len(melody) < 100))
    is_candidate &= (
        ((bars <= MOST_BARS) | is_phrase) & (stop - start >= LEAST_NOTES) & (last <= len(ends))
    )
    columns = [array[is_candidate | is_phrase] for array in (start, stop, is_phrase, is_candidate)]
    size = -(-len(melody) // max(round(len(melody) / BLOCK_NOTES), 1))
    cuts = np.flatnonzero(np.diff(columns[0] // size)) + 1
    return zip(*(np.split(column, cuts) for column in columns), strict=True)


def _occurrences(start: Ints, stop: Ints, matches: Matches, allowed: Ints) -> Candidates:
    """For all stretches at once, take the best match that overlaps none taken, again and again."""
    apart = (matches.stop <= start[:, None]) | (matches.start >= stop[:, None])
    kept = (allowed & apart).any(axis=1)
    left, starts, stops = (
        (matches.similarity * allowed * apart)[kept],
        matches.start[kept],
        matches.stop[kept],
    )
    rows = np.arange(len(left))
    taken = [(start[kept], stop[kept], np.ones(len(left)), np.zeros(len(left)))]
    while len(taken) < MOST_OCCURRENCES and left.any():
        best = left.argmax(axis=1)
        is_real = left[rows, best] > 0
        low, high = starts[rows, best] * is_real, stops[rows, best] * is_real
        taken.append((low, high, left[rows, best], matches.transposed[best] * is_real))
        left *= (stops <= low[:, None]) | (starts >= high[:, None])
    return Candidates(*(np.array(column).T for column in zip(*taken, strict=True)))
