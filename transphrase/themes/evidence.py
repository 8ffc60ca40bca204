"""What speaks for a candidate's being the main theme, as the ranker's features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transphrase.melody import Floats, Ints
from transphrase.themes.candidates import Candidates, bar_length
from transphrase.themes.matching import Matcher


def features(matcher: Matcher, found: Candidates) -> Floats:
    """A row for each candidate: plain measures, then some of them against the other candidates."""
    melody, pulse = matcher.melody, matcher.pulse
    start, stop, similarity, transposed = found
    real = stop > start
    count, size, bar = real.sum(axis=1), len(melody), bar_length(melody, pulse)

    def mean(values: NDArray[Any]) -> Floats:
        means: Floats = (values * real).sum(axis=1) / count
        return means

    def over_notes(values: Floats) -> Floats:
        means: Floats = found.inside(values).sum(axis=1) / (stop - start).sum(axis=1)
        return means

    # From here on, entry i of a row over the melody is the place just before note i.
    gap = np.minimum(np.concatenate(([np.inf], melody.inter_onset[:-1], [np.inf])) / bar, 3)
    time = np.append(melody.onset, melody.offset[-1]) / bar
    bars = (melody.offset[stop[:, 0] - 1] - melody.onset[start[:, 0]]) / bar
    period = time[stop[:, 0] - 1] + gap[stop[:, 0]].clip(0, 1) - time[start[:, 0]]
    cover = (stop - start).sum(axis=1) / size
    ordered = np.sort(np.where(real, start, 2 * size), axis=1)
    apart = ordered[:, 1:] - np.sort(np.where(real, stop, 4 * size), axis=1)[:, :-1]
    follows = (abs(apart) <= 3).sum(axis=1)
    returns = ((apart > size / 12) & (ordered[:, 1:] < size)).sum(axis=1)
    seen = [_most(size, start, stop, count * (bars > least)) for least in (3, 6)]
    closes, opens, through = matcher.seams
    seam = (closes + opens) / (closes + opens + through + 0.5)
    # Bars since the melody last paused, and until it next does: sections come in fours and eights.
    breaks, notes = np.flatnonzero(gap > 1.5), np.arange(size)
    after = breaks.searchsorted(notes, "right")
    since = np.append(time[notes] - time[breaks[after - 1]], 0)
    until = np.append(0, time[breaks[after] - 1] - time[notes])
    columns = [
        *(np.log(count), np.log((similarity > 0.85).sum(axis=1)), cover, np.log(bars)),
        *(np.exp(-((period - whole) ** 2)) for whole in (4, 8)),
        (similarity.sum(axis=1) - 1) / (count - 1),
        np.where(real, similarity, 1).min(axis=1),
        mean(transposed),
        *(mean(gap[edge]) for edge in (start, stop)),
        *((gap[edge] * real).max(axis=1) for edge in (start, stop)),
        mean(found.inside(gap > 1.5, 1)).clip(0, 2),
        *(mean(np.log1p(row)[edge]) for row in matcher.seams for edge in (start, stop)),
        *(mean(found.inside(row**2, 2)).clip(0, 3) for row in (seam, gap.clip(0, 1))),
        *(
            mean(np.cos(2 * np.pi * row[edge] / cycle))
            for row, edge in ((since, start), (until, stop))
            for cycle in (4, 8)
        ),
        *(ordered[:, 0] / size, ordered[:, 0] <= 3, stop.max(axis=1) / size, mean(start) / size),
        *(follows / count, np.log1p(returns), np.log(count - follows)),
        over_notes((melody.pitch - melody.pitch.mean()) / (melody.pitch.std() + 1)),
        np.log(over_notes(melody.inter_onset.clip(pulse / 4, 4 * pulse)) / pulse),
        *(np.log1p(over_notes(times)) for times in seen),
        *(over_notes(times) / (times.max() + 1) for times in seen),
        *(np.full(len(count), np.log1p(most.max())) for most in (cover, *seen)),
    ]
    for measure in (
        cover,
        cover * mean(similarity),
        count * (bars > 3),
        count * (bars > 6),
        count * cover,
    ):
        columns.append(measure / (measure.max() + 1e-9))
    return np.array(columns, dtype=np.float64).T


def _most(size: int, start: Ints, stop: Ints, counts: Ints) -> Floats:
    """For each note, the most occurrences that any candidate over it has."""
    most = np.zeros(size)
    for count in np.unique(counts):
        rows = counts == count
        edges = np.bincount(start[rows, 0], minlength=size + 1) - np.bincount(
            stop[rows, 0], minlength=size + 1
        )
        most[edges.cumsum()[:-1] > 0] = count
    return most
