"""What speaks for a candidate's being the main theme, as the ranker's features."""

import numpy as np

from transphrase.melody import Floats, Ints, Melody
from transphrase.themes.candidates import Candidates, bar_length


def features(melody: Melody, found: Candidates, pulse: float) -> Floats:
    """A row for each candidate: plain measures, then some of them against the other candidates."""
    start, stop, similarity, transposed = found
    real = stop > start
    count, size, bar = real.sum(axis=1), len(melody), bar_length(melody, pulse)
    last = np.maximum(stop - 1, 0)

    def mean(values: Floats) -> Floats:
        means: Floats = (values * real).sum(axis=1) / count
        return means

    def over_notes(values: Floats) -> Floats:
        running = np.concatenate(([0], values.cumsum()))
        means: Floats = (running[stop] - running[start]).sum(axis=1) / (stop - start).sum(axis=1)
        return means

    gap_after = np.minimum(np.append(melody.inter_onset[:-1], np.inf) / bar, 3)
    gap_before = np.roll(gap_after, 1)
    next_onset = melody.onset + gap_after.clip(0, 1) * bar
    bars = (melody.offset[last[:, 0]] - melody.onset[start[:, 0]]) / bar
    period = (next_onset[last[:, 0]] - melody.onset[start[:, 0]]) / bar
    cover = (stop - start).sum(axis=1) / size
    begins = np.where(real, start, 2 * size)
    ordered = np.sort(begins, axis=1)
    joins = np.sort(np.where(real, stop, 4 * size), axis=1)[:, :-1]
    follows = (abs(ordered[:, 1:] - joins) <= 3).sum(axis=1)
    returns = ((ordered[:, 1:] - joins > size / 12) & (ordered[:, 1:] < size)).sum(axis=1)
    strong = (similarity > 0.85).sum(axis=1)
    times_seen = _most(size, start, stop, count * (bars > 3))
    long_seen = _most(size, start, stop, count * (bars > 6))
    height = (melody.pitch - melody.pitch.mean()) / (melody.pitch.std() + 1)
    breaks = np.concatenate(([0], (gap_after > 1.5).cumsum()))
    plain = [
        *(np.log(count), np.log(strong), cover, np.log(bars), period.clip(0, 10) / 4),
        *(np.exp(-((period - whole) ** 2)) for whole in (4, 8)),
        (similarity.sum(axis=1) - 1) / (count - 1),
        np.where(real, similarity, 1).min(axis=1),
        mean(transposed),
        *(mean(gap_before[start.clip(0, size - 1)]), mean(gap_after[last])),
        *(np.where(real, gap_before[start.clip(0, size - 1)], 0).max(axis=1), np.where(real, gap_after[last], 0).max(axis=1)),
        mean(breaks[last] - breaks[start.clip(0, size - 1)]).clip(0, 2),
        *(ordered[:, 0] / size, ordered[:, 0] <= 3, stop.max(axis=1) / size, mean(start) / size),
        *(follows / count, np.log1p(returns), np.log(count - follows)),
        over_notes(height),
        np.log(over_notes(melody.inter_onset.clip(pulse / 4, 4 * pulse)) / pulse),
        *(np.log1p(over_notes(seen)) for seen in (times_seen, long_seen)),
        *(over_notes(seen) / (seen.max() + 1) for seen in (times_seen, long_seen)),
    ]
    rivals = [cover, cover * similarity.sum(axis=1) / count, count * (bars > 3), count * (bars > 6), count * cover]
    relative = [measure / (measure.max() + 1e-9) for measure in rivals]
    whole = [np.full(len(count), value) for value in (cover.max(), np.log1p(times_seen.max()), np.log1p(long_seen.max()))]
    return np.array([*plain, *relative, *whole], dtype=np.float64).T


def _most(size: int, start: Ints, stop: Ints, counts: Ints) -> Floats:
    """For each note, the most occurrences that any candidate over it has."""
    most = np.zeros(size)
    for count in np.unique(counts):
        rows = counts == count
        edges = np.bincount(start[rows, 0], minlength=size + 1) - np.bincount(stop[rows, 0], minlength=size + 1)
        most[edges.cumsum()[:-1] > 0] = count
    return most
