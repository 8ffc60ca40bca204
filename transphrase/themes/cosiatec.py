"""COSIATEC (Meredith): cover the (onset, pitch) points with translational equivalence classes.

Each round takes, among the maximal translatable patterns of the points left, the class with the
best compression ratio; ties go to compactness, coverage, pattern size, then the earliest points.
The theme is the most compact class.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from transphrase.arrays import ranges
from transphrase.errors import InputError
from transphrase.melody import Bools, Floats, Ints, Melody, Theme, without_overlaps
from transphrase.themes.method import Finder, Wishes

MAX_NOTES = 6000
"""Memory grows with the square of the length."""
SMALLEST_THEME = 4
"""Any two neighbouring notes are perfectly compact, so a theme needs more."""
Places = NDArray[np.int16]
_TICKS = 96
_FIRST_CHUNK, _MOST_TRIALS = 64, 2**20


class Tec(NamedTuple):
    occurrences: Ints
    """Note indices, of shape (occurrences, pattern size), in time order."""
    compactness: float
    """The pattern's share of the notes in its bounding box."""


def finder(wishes: Wishes, model: None) -> Finder:
    return lambda melodies: [(melody, _themes(melody)[: wishes.top]) for melody in melodies]


def _themes(melody: Melody) -> list[Theme]:
    themes = []
    for tec in sorted(cover(melody), key=lambda tec: -tec.compactness):
        spans = without_overlaps((notes[0], notes[-1] + 1) for notes in tec.occurrences.tolist())
        if tec.occurrences.shape[1] >= SMALLEST_THEME and len(spans) > 1:
            themes.append(Theme(spans, {"compactness": round(tec.compactness, 3)}))
    return themes


def cover(melody: Melody) -> Iterator[Tec]:
    """The classes in the order taken, until what is left holds no repeated pair of points."""
    if len(melody) > MAX_NOTES:
        raise InputError(f"cosiatec takes at most {MAX_NOTES:,} notes; use the default method")
    ticks = np.rint((melody.onset - melody.onset[0]) * _TICKS).astype(np.int64)
    points, notes = np.unique(ticks * 256 + melody.pitch, return_index=True)
    # Every pair of points, sorted once by its vector and then by its origin.
    origin, target = (side.astype(np.int16) for side in np.triu_indices(len(points), 1))
    vector = points[target] - points[origin]
    order = np.argsort(vector * len(points) + origin)
    origin, target, vector = origin[order], target[order], vector[order]
    left = np.ones(len(points), dtype=np.bool_)
    while True:
        repeats = np.zeros(len(vector) + 1, dtype=np.bool_)
        repeats[1:-1] = vector[1:] == vector[:-1]
        kept = repeats[1:] | repeats[:-1]
        origin, target, vector = origin[kept], target[kept], vector[kept]
        if not len(vector):
            return
        occurrences, compactness = _Round(points, left, origin, target, vector).best()
        yield Tec(notes[occurrences], compactness)
        left[occurrences] = False
        kept = left[origin] & left[target]
        origin, target, vector = origin[kept], target[kept], vector[kept]


class _Round:
    """The patterns of the points that are left: for each repeated vector, its origins."""

    def __init__(
        self, points: Ints, left: Bools, origin: Places, target: Places, vector: Ints
    ) -> None:
        self.points, self.left, self.origin = points, left, origin.astype(np.intp)
        self.first = np.flatnonzero(np.diff(vector, prepend=0))
        self.size = np.diff(self.first, append=len(vector))
        # A pattern can occur no more often than the rarest step between its neighbouring points,
        # and only where that step occurs. Every such step is itself a repeated vector.
        patterns = np.empty((len(points), len(points)), dtype=np.int32)
        patterns[origin, target] = np.arange(len(self.first)).repeat(self.size)
        self.step = np.append(patterns[origin[:-1], origin[1:]], 0)
        self.step[self.first + self.size - 1] = 0
        rarity = self.size[self.step] << 32 | np.arange(len(vector))
        rarity[self.first + self.size - 1] = np.iinfo(np.int64).max
        self.most, self.anchor = np.divmod(np.minimum.reduceat(rarity, self.first), 2**32)

    def best(self) -> tuple[Ints, float]:
        """Patterns are tried in the order of the ratio they could reach, until none could win."""
        bounds = _bound(self.size, self.most)
        waiting, chunk = np.argsort(-bounds), _FIRST_CHUNK
        ratio, finalists = 0.0, dict[bytes, Ints]()
        while len(waiting) and bounds[waiting[0]] >= ratio:
            trials = (self.size[waiting[:chunk]] * self.most[waiting[:chunk]]).cumsum()
            count = max(int(trials.searchsorted(_MOST_TRIALS)), 1)
            tried, waiting, chunk = waiting[:count], waiting[count:], 4 * chunk
            for own, occurrences in self._classes(tried[bounds[tried] >= ratio], ratio):
                if own > ratio:
                    ratio, finalists = own, {}
                if own == ratio:
                    finalists[occurrences[0].tobytes()] = occurrences
        winner = max(finalists.values(), key=self._tie_break)
        return winner, self._compactness(winner)

    def _classes(self, patterns: Ints, least_ratio: float) -> Iterator[tuple[float, Ints]]:
        """The best of these patterns' classes, if any reaches `least_ratio`."""
        points, anchor = self.points, self.anchor[patterns]
        owner, place = ranges(self.first[self.step[anchor]], self.most[patterns])
        shift = points[self.origin[place]] - points[self.origin[anchor]][owner]
        first, size = self.first[patterns], self.size[patterns]
        # Most shifts fail on almost any point, so a few points sieve them before all are tried.
        for part in (0, 3, 1, 2):
            probe = points[self.origin[first + (size - 1) * part // 3]]
            passes = self._landing(probe[owner] + shift) >= 0
            owner, shift = owner[passes], shift[passes]
        is_able = _bound(size, np.bincount(owner, minlength=len(size))) >= least_ratio
        if not is_able.any():
            return
        shift, owner = shift[is_able[owner]], (is_able.cumsum() - 1)[owner[is_able[owner]]]
        patterns = patterns[is_able]
        trial, place = ranges(self.first[patterns][owner], self.size[patterns][owner])
        landed = self._landing(points[self.origin[place]] + shift[trial])
        fits = np.bincount(trial, landed < 0) == 0
        landed, landed_owner = landed[fits[trial]], owner[trial][fits[trial]]
        covered = np.sort(landed_owner * len(points) + landed)
        coverage = np.bincount(covered[np.diff(covered, prepend=-1) > 0] // len(points))
        ratios = coverage / (self.size[patterns] + np.bincount(owner[fits]) - 1)
        bounds = landed_owner.searchsorted(np.arange(len(patterns) + 1))
        for index in np.flatnonzero(ratios >= max(ratios.max(), least_ratio)):
            own = landed[bounds[index] : bounds[index + 1]]
            yield float(ratios[index]), own.reshape(-1, self.size[patterns[index]])

    def _landing(self, wanted: Ints) -> Ints:
        """The index of each point among those that are left, or -1."""
        landed = np.minimum(self.points.searchsorted(wanted), len(self.points) - 1)
        return np.where((self.points[landed] == wanted) & self.left[landed], landed, -1)

    def _compactness(self, occurrences: Ints) -> float:
        """Of the most compact occurrence, among all of the melody's points."""
        ticks, pitch = np.divmod(self.points, 256)
        low, high = (
            ticks.searchsorted(ticks[occurrences[:, 0]]),
            ticks.searchsorted(ticks[occurrences[:, -1]], "right"),
        )
        owner, inside = ranges(low, high - low)
        lowest, highest = pitch[occurrences].min(axis=1), pitch[occurrences].max(axis=1)
        boxed = np.bincount(
            owner, (pitch[inside] >= lowest[owner]) & (pitch[inside] <= highest[owner])
        )
        return float(occurrences.shape[1] / boxed.min())

    def _tie_break(self, occurrences: Ints) -> tuple[float, int, int, list[int]]:
        coverage = len(set(occurrences.ravel().tolist()))
        return (
            self._compactness(occurrences),
            coverage,
            occurrences.shape[1],
            (-occurrences[0]).tolist(),
        )


def _bound(size: Ints, occurrences: Ints) -> Floats:
    """The compression ratio of a class whose occurrences share no point."""
    ratio: Floats = size * occurrences / (size + occurrences - 1)
    return ratio
