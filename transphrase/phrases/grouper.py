"""Temperley's Grouper: the best division into phrases by gaps, lengths and metrical parallelism."""

from collections.abc import Sequence

import numpy as np

from transphrase.melody import Bools, Floats, Melody
from transphrase.phrases.method import Boundaries
from transphrase.phrases.windows import Notes, per_whole_melody

LONGEST, IDEAL = 19, 10
GAP_WEIGHT, LENGTH_WEIGHT, PHASE_WEIGHT = 500, 600, 300
_PHASE_SLACK = 0.05


def find(melodies: Sequence[Melody]) -> list[Boundaries]:
    found = per_whole_melody(melodies, lambda notes: divide(notes, _likely_period(notes)))
    return [Boundaries(is_end) for is_end in found]


def _likely_period(notes: Notes) -> Floats:
    """Three quarters if the long notes keep to a cycle of three better than of two, else four."""
    weight = notes.inter_onset * notes.real
    duple, triple = (
        abs((weight * np.exp(2j * np.pi * notes.onset / cycle)).sum(axis=1, keepdims=True))
        for cycle in (2, 3)
    )
    return np.where(triple > duple, 3.0, 4.0)


def divide(notes: Notes, period: Floats) -> Bools:
    """The phrase ends of each melody. `period` stands in where it has no bars."""
    barred = notes.bar_length > 0
    period = np.where(barred, notes.bar_length, period)
    phase = np.where(barred, notes.position, notes.onset) / period
    closing_phase = (phase + notes.duration / period)[:, -1:]
    rows, size = np.arange(len(phase)), phase.shape[1]
    count = notes.size[:, 0]
    mean_so_far = notes.inter_onset.cumsum(axis=1) / np.arange(1, size + 1)
    silence = np.maximum(notes.inter_onset - notes.duration, 0)
    # From here on, entry i is the place just before note i.
    gap = np.zeros((size + 1, len(rows)))
    gap[1:] = (GAP_WEIGHT * (notes.inter_onset + silence) / np.maximum(mean_so_far, 1e-6)).T
    gap[count, rows] = 0
    phase = np.vstack((phase.T, phase.T[-1]))
    phase[count, rows] = closing_phase[:, 0]
    lengths = np.arange(LONGEST, 0, -1)[:, None]
    length_cost, scale = LENGTH_WEIGHT * abs(np.log2(lengths / IDEAL)), np.sqrt(lengths)
    best, back = np.zeros_like(gap), np.zeros(gap.shape, dtype=np.int64)
    for stop in range(1, size + 1):
        low = max(stop - LONGEST, 0)
        apart = abs((phase[stop] - phase[low:stop]) % 1 - 0.5)
        out_of_phase = (apart < 0.5 - _PHASE_SLACK) - 0.5 * (apart < _PHASE_SLACK)
        cost = length_cost[low - stop :] + PHASE_WEIGHT * out_of_phase
        scores = best[low:stop] + ((gap[low:stop] + gap[stop]) / 2 - cost) * scale[low - stop :]
        best[stop], back[stop] = scores.max(axis=0), low + scores.argmax(axis=0)
    is_end, place = np.zeros((len(rows), size + 1), dtype=np.bool_), count
    while place.any():
        is_end[rows, place] = True
        place = back[place, rows]
    return is_end[:, 1:]
