"""How alike a stretch of a melody is to the stretch some time later, or earlier, at some pitch.

Short runs of notes that come again vote for moves: a lag with a transposition. Each note is then
tried under each well-supported move, so that any stretch's similarity is a difference of two sums.
"""

from typing import NamedTuple

import numpy as np

from transphrase.arrays import nearest, ranges, running_sum
from transphrase.melody import Floats, Ints, Melody

MOST_MOVES = 96
_SIDE_NOTES = 10
_NEIGHBOURS = 24
"""A run votes with this many of its repeats on each side, which keeps the cost linear."""
_ON_TIME = 0.3
"""In pulses, the melody's median time between onsets."""
SAME, IN_THE_SCALE, HELD_OR_MOVED, ONLY_RHYTHM = 1.0, 0.8, 0.7, 0.25
"""What a note earns, by what it meets under a move."""
TRANSPOSED = 0.95
OPENING_SLACK = 0.08


class Matches(NamedTuple):
    """Arrays of shape (stretches, moves), but for `transposed`, which has one entry per move."""

    similarity: Floats
    start: Ints
    stop: Ints
    transposed: Floats


class Matcher:
    def __init__(self, melody: Melody) -> None:
        self.melody = melody
        gaps = melody.inter_onset
        self.pulse = max(float(np.sort(gaps)[len(gaps) // 2]), 1e-3)
        self.weight = np.sqrt(np.clip(gaps / self.pulse, 0.1, 2))
        self.running_weight = running_sum(self.weight)
        self.seams = np.zeros((3, len(melody) + 1))
        """Before each note that has been an edge: the repeats that close, open and run through."""
        steps = np.rint(np.diff(melody.pitch).clip(-20, 20) * 7 / 12).astype(np.int64) + 12
        lengths = np.rint(np.log2((gaps / self.pulse).clip(0.1, 4))).astype(np.int64) + 4
        # Two kinds of run: three steps in any rhythm, and two steps in the same rhythm.
        pairs = steps[:-1] * 32 + steps[1:]
        runs = (pairs[:-1] * 32 + steps[2:], (pairs * 8 + lengths[:-2]) * 8 + lengths[1:-1])
        self._runs = [_groups(keys) for keys in runs]

    def matches(self, start: Ints, stop: Ints) -> Matches:
        """Compare the stretches from `start` to `stop`, which should lie near one another."""
        melody = self.melody
        low, high = (
            max(int(start.min()) - _SIDE_NOTES, 0),
            min(int(stop.max()) + _SIDE_NOTES, len(melody)),
        )
        lag, shift = self._moves(low, high)
        times = melody.onset[low:high, None] + lag
        wanted = melody.pitch[low:high, None] + shift
        near = nearest(melody.onset, times.T).T  # Rising times are found sooner.
        early = melody.onset[near] - times
        slack = _ON_TIME * self.pulse
        on_time, miss = abs(early) <= slack, abs(melody.pitch[near] - wanted)
        other = (near - np.sign(early).astype(np.int64)).clip(0, len(melody) - 1)
        held = np.zeros(times.shape, dtype=np.bool_)
        for note in (near, other):
            reaches = melody.onset[note] - self.pulse - slack <= times
            held |= (
                (melody.pitch[note] == wanted) & reaches & (times <= melody.offset[note] + slack)
            )
        close = np.where((miss == 1) & (shift % 12 != 0), IN_THE_SCALE, ONLY_RHYTHM)
        earned = np.where(on_time, np.where(miss == 0, SAME, close), held * HELD_OR_MOVED)
        running = np.zeros((high - low + 1, len(lag)))
        np.cumsum(earned * self.weight[low:high, None], axis=0, out=running[1:])
        self._note_seams(running, low, np.union1d(start, stop))
        first = melody.onset.searchsorted(times[start - low] - slack)
        last = melody.onset.searchsorted(times[stop - 1 - low] + slack, "right")
        own = (self.running_weight[stop] - self.running_weight[start])[:, None]
        # Notes that only the other stretch has are ornament, and count for less than wrong ones.
        extra = np.maximum(self.running_weight[last] - self.running_weight[first] - own, 0)
        similarity = (running[stop - low] - running[start - low]) / (own + extra / 2)
        # A theme is known by its opening: a shared ending cannot make up for another first half.
        middle = (start + stop + 1) // 2
        half = (self.running_weight[middle] - self.running_weight[start])[:, None]
        opening = (running[middle - low] - running[start - low]) / half
        similarity = np.minimum(similarity, opening + OPENING_SLACK)
        similarity *= np.where(shift == 0, 1, TRANSPOSED) * (last > first)
        return Matches(similarity, first, last, (shift != 0) * 1.0)

    def _note_seams(self, running: Floats, low: int, edges: Ints) -> None:
        """Count the repeats that hold on one side of each edge only, and on both."""
        sides = []
        for other in (
            np.maximum(edges - _SIDE_NOTES, low),
            np.minimum(edges + _SIDE_NOTES, low + len(running) - 1),
        ):
            weight = abs(self.running_weight[other] - self.running_weight[edges])[:, None]
            alike = abs(running[other - low] - running[edges - low]) / (weight + 1e-9)
            sides.append((alike * 3 - 1.5).clip(0, 1))
        before, after = sides
        both = np.minimum(before, after).sum(axis=1)
        self.seams[:, edges] = before.sum(axis=1) - both, after.sum(axis=1) - both, both

    def _moves(self, low: int, high: int) -> tuple[Floats, Ints]:
        sources, targets = [], []
        for order, place, first, last in self._runs:
            notes = np.arange(low, min(high, len(place)))
            begin = np.maximum(first[notes], place[notes] - _NEIGHBOURS)
            sizes = np.minimum(last[notes], place[notes] + _NEIGHBOURS + 1) - begin
            owner, others = ranges(begin, sizes)
            sources.append(notes[owner])
            targets.append(order[others])
        source, target = np.concatenate(sources), np.concatenate(targets)
        source, target = source[abs(source - target) > 2], target[abs(source - target) > 2]
        lag = self.melody.onset[target] - self.melody.onset[source]
        shift = self.melody.pitch[target] - self.melody.pitch[source]
        keys = np.rint(2 * lag / self.pulse + 0.01).astype(np.int64) * 512 + shift
        _, example, move, votes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        best = np.argsort(-votes * np.where(shift[example] == 0, 2, 1), kind="stable")[:MOST_MOVES]
        return np.bincount(move, lag, len(votes))[best] / votes[best], shift[example[best]]


def _groups(keys: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The keys' sorted order and, for each key, its place in it and the bounds of its equals."""
    order = keys.argsort(kind="stable")
    ordered = keys[order]
    return order, order.argsort(), ordered.searchsorted(keys), ordered.searchsorted(keys, "right")
