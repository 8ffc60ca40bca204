"""Downbeats: the file's own where the notes agree with them, otherwise estimated, or none."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transphrase.formats.midi.container import Track
from transphrase.formats.midi.fitted import weights
from transphrase.formats.midi.pulse import LEAST_NOTES
from transphrase.limits import check_notes
from transphrase.melody import Floats, Ints, Meter
from transphrase.models.runtime import perceptron
from transphrase.tonality import SCALE_FITS

ODD_BAR_COST = 9.0
"""In log-odds, for a bar that is half as long or half as long again; any other costs more."""
DOUBT_PER_BAR, DOUBT = 1.0, 6.0
"""How much better than the file's own bars an estimate has to be."""
LEAST_CONTRAST = 1.0
"""How far the estimated downbeats' mean log-odds must stand above the other beats'."""
_ODD_BARS = {4: {2: 1.0, 6: 1.0, 3: 1.6, 5: 1.6}, 3: {2: 1.6, 4: 1.6}}
"""By usual length, the other lengths that a bar may have and the factor on their cost."""
_EARLY = 0.2
_REACH = 8
_MOST_BEATS = 100_000


class Bars(NamedTuple):
    downbeats: Floats
    meters: list[Meter]
    source: str


def find_bars(
    notes: Track, lead: Track, written: Sequence[Meter], offset: float, end: float
) -> Bars | None:
    """`notes` are all pitched notes and `lead` the melody. Beats lie at `offset` plus 0, 1..."""
    own = _written_bars(written, end) if written and not offset else None
    if len(notes.onset) < LEAST_NOTES or end > _MOST_BEATS:
        return own
    odds = downbeat_odds(*beat_features(notes, lead, offset))
    if own and (own.downbeats % 1).any():
        return own if _on_onsets(own.downbeats, notes) else None
    gains = odds.tolist()
    if own:
        beats = own.downbeats.astype(np.intp) + 1
        beats = beats[beats < len(odds)]
        if _contrast(odds, beats) > LEAST_CONTRAST:
            return own
    _, size, found = max(_track(gains, size) for size in _ODD_BARS)
    contrast = _contrast(odds, np.array(found))
    if own and (contrast - _contrast(odds, beats) - DOUBT_PER_BAR) * len(found) < DOUBT:
        return own
    if contrast < LEAST_CONTRAST + 4 / np.sqrt(len(found)):
        return None
    starts = [beat - 1 + offset for beat in found]
    sizes = [*(later - earlier for earlier, later in pairwise(found)), size]
    meters = [
        Meter(start if index else min(start, 0.0), count, 4)
        for index, (start, count) in enumerate(zip(starts, sizes, strict=True))
        if not index or count != sizes[index - 1]
    ]
    return Bars(np.array(starts), meters, "estimated")


def beat_features(notes: Track, lead: Track, offset: float) -> tuple[Floats, str]:
    """A row for each beat, from the one before `offset`, and the name of the network for it.

    A row holds the accents of all notes and of the melody, the changes of harmony, bass and
    texture, and the bass's scale degree, for this beat and its neighbours.
    """
    time = notes.onset + (1 + _EARLY - offset)
    beat = time.astype(np.intp)
    count = int(beat[-1]) + 2
    on_beat = time - beat < 2 * _EARLY
    is_solo = len(lead.onset) > 0.9 * len(beat)
    held = np.sqrt(np.minimum(notes.duration, 4))
    bass = (np.maximum(notes.pitch.mean() - notes.pitch, 0) / 12) ** 2 * held
    lead_time = lead.onset + (1 + _EARLY - offset)
    lead_beat = np.minimum(lead_time.astype(np.intp), count - 1)
    gaps = np.minimum(np.diff(lead.onset, prepend=-4, append=count + 4), 4)
    lead_on_beat = lead_time - lead_beat < 2 * _EARLY
    cues = [
        np.bincount(beat, w, count) for w in (on_beat, on_beat * held, on_beat * bass, ~on_beat)
    ]
    cues += [
        np.bincount(lead_beat, weight, count)
        for weight in (lead_on_beat * gaps[1:], ~lead_on_beat * gaps[1:] ** 2, gaps[:-1] ** 2, None)
    ]
    cues = [np.sqrt(cue) for cue in cues]
    classes = notes.pitch % 12
    degrees = (classes - (SCALE_FITS @ np.bincount(classes, held, 12)).argmax()) % 12
    bands = np.minimum(np.maximum(notes.pitch - 30, 0) // 5, 11)
    profiles = np.array(
        [
            np.bincount((beat + _REACH + 1) * 12 + kind, weight, 12 * (count + 2 * _REACH + 1))
            for kind, weight in ((degrees, held), (degrees, bass), (bands, None))
        ],
        dtype=np.float32,
    )
    running = profiles.reshape(3, -1, 12).cumsum(axis=1)
    for reach in (1, 2, 4, _REACH):
        sums = running[:, reach:] - running[:, :-reach]
        sums *= 1 / (np.sqrt(np.einsum("kij,kij->ki", sums, sums))[:, :, None] + 1e-3)
        before, after = sums[:, _REACH - reach :][:, :count], sums[:, _REACH:][:, :count]
        cues.extend(np.einsum("kij,kij->ki", after, after - before))
        if reach == 2:
            harmony = [before[1], after[1], after[0]]
    own = np.array(cues, dtype=np.float32)
    own -= own.mean(axis=1, keepdims=True)
    padded = np.zeros((len(cues), count + 8), dtype=np.float32)
    padded[:, 4:-4] = own / np.sqrt((own * own).mean(axis=1, keepdims=True) + 1e-6)
    context = [padded[:, 4 + step : 4 + step + count] for step in (-4, -2, -1, 0, 1, 2, 4)]
    return np.vstack([*context, *(part.T for part in harmony)]).T, "solo" if is_solo else "ensemble"


def downbeat_odds(features: Floats, kind: str) -> Floats:
    """How much likelier each beat's surroundings are for a downbeat than for another, in logs."""
    odds: Floats = perceptron(weights(), kind, features) + np.log(3)
    return odds


def _written_bars(written: Sequence[Meter], end: float) -> Bars | None:
    """A first signature that lasts one short bar is a pickup. Bars of one beat say nothing."""
    meters = [meter for meter in written if meter.time < end]
    if not meters:
        return None
    first = 0.0
    if len(meters) > 1 and meters[1].time <= meters[0].bar_quarters < meters[1].bar_quarters:
        first, meters = meters[1].time, meters[1:]
    starts = [first, *(meter.time for meter in meters[1:]), end]
    spans = list(zip(pairwise(starts), meters, strict=True))
    if sum(stop - start for (start, stop), meter in spans if meter.numerator == 1) > end / 2:
        return None
    check_notes(int(sum((stop - start) / meter.bar_quarters for (start, stop), meter in spans)))
    downbeats = [
        np.arange(start, stop - 1e-6, meter.bar_quarters) for (start, stop), meter in spans
    ]
    changes = [new for old, new in pairwise(meters) if old[1:] != new[1:]]
    return Bars(np.concatenate(downbeats), [meters[0]._replace(time=0.0), *changes], "file")


def _on_onsets(downbeats: Floats, notes: Track) -> bool:
    """For bars that are no whole number of beats: whether notes start on most of them."""
    inside = downbeats[(downbeats >= notes.onset[0]) & (downbeats <= notes.onset[-1])]
    low, high = (notes.onset.searchsorted(inside + side * _EARLY) for side in (-1, 1))
    return bool(np.count_nonzero(high > low) >= len(inside) / 2)


def _contrast(odds: Floats, beats: Ints) -> float:
    if not 0 < len(beats) < len(odds):
        return 0.0
    chosen = odds[beats].sum()
    return float(chosen / len(beats) - (odds.sum() - chosen) / (len(odds) - len(beats)))


def _track(gains: list[float], size: int) -> tuple[float, int, list[int]]:
    """The best run of downbeats that are mostly `size` beats apart."""
    costs = [(length, ODD_BAR_COST * factor) for length, factor in _ODD_BARS[size].items()]
    best = [-1e9] * 8 + gains[:size]
    steps = [size] * len(best)
    for gain in gains[size:]:
        top, step = best[-size], size
        for length, cost in costs:
            if best[-length] - cost > top:
                top, step = best[-length] - cost, length
        best.append(top + gain)
        steps.append(step)
    score = max(best[-size:])
    place, found = best.index(score, len(best) - size), []
    while place >= 8:
        found.append(place - 8)
        place -= steps[place]
    return score, size, found[::-1]
