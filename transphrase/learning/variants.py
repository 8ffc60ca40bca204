"""A tune as another singer might have it. Each phrase stays a phrase, whatever becomes of it."""

import random
from dataclasses import replace

import numpy as np

from transphrase.augmentation import SCALE_SHIFTS, scale_shifted, split_or_merged
from transphrase.learning.task import numpy_rng
from transphrase.melody import TIME_EPSILON, Bools, Floats, Ints, Melody, Phrases, end_flags


def varied(melody: Melody, rng: random.Random) -> Melody:
    """One random draw of everything here."""
    for share, change in (
        (0.3, phrases_dropped_or_repeated),
        (0.45, other_pitches),
        (0.3, other_dots),
        (0.15, beat_gained_or_lost),
    ):
        if len(melody) > 3 and rng.random() < share:
            melody = change(melody, rng)
    if rng.random() < 0.25:
        melody = scale_shifted(melody, rng.choice(SCALE_SHIFTS))
    for _ in range(rng.randint(1, 4) if rng.random() < 0.35 else 0):
        melody = split_or_merged(melody, rng)
    return melody


def phrases_dropped_or_repeated(melody: Melody, rng: random.Random) -> Melody:
    """One or two phrases that fill whole bars, so that the rest keep their place in the bar."""
    starts = np.flatnonzero(np.roll(_is_end(melody), 1))
    if len(starts) < 3 or len(melody.meters or ()) > 1:
        return melody
    first = rng.randrange(len(starts) - 2)
    start, stop = starts[first], starts[first + rng.randint(1, 2)]
    length = melody.onset[stop] - melody.onset[start]
    if melody.meters and not _is_whole(length / melody.meters[0].bar_quarters):
        return melody
    low, high = (start, stop) if rng.random() < 0.5 else (stop, start)
    notes = np.r_[:low, high : len(melody)]
    return _rebuilt(melody, notes, melody.inter_onset[notes], melody.duration[notes])


def other_pitches(melody: Melody, rng: random.Random) -> Melody:
    """A few notes move to a neighbour among the melody's own pitches."""
    draws = numpy_rng(rng)
    moves = draws.choice((-2, -1, -1, 1, 1, 2), len(melody)) * (draws.random(len(melody)) < 0.08)
    moves[-1] = 0
    pitches, places = np.unique(melody.pitch, return_inverse=True)
    return replace(melody, pitch=pitches.take(places + moves, mode="clip"))


def other_dots(melody: Melody, rng: random.Random) -> Melody:
    """Even pairs of notes become dotted, and uneven ones even."""
    gap = melody.inter_onset
    inner = ~_is_end(melody) & (abs(gap - melody.duration) < TIME_EPSILON)
    both = np.maximum(gap[:-1] + gap[1:], TIME_EPSILON)
    downbeat = melody.bars[0] if melody.bars is not None and len(melody.bars) else 0
    pairs = inner[:-1] & inner[1:] & (numpy_rng(rng).random(len(both)) < 0.4)
    pairs &= _is_whole(np.log2(both)) & _is_whole((melody.onset[:-1] - downbeat) / both)
    first = np.flatnonzero(pairs & ~np.append(False, pairs[:-1]))
    change = np.zeros(len(melody))
    change[first] = both[first] * np.where(gap[first] == gap[first + 1], 0.75, 0.5) - gap[first]
    change[first + 1] = -change[first]
    return _rebuilt(melody, np.arange(len(melody)), gap + change, melody.duration + change)


def beat_gained_or_lost(melody: Melody, rng: random.Random) -> Melody:
    """At a long note or a phrase's end. The bars run on regardless, or one of them changes too."""
    if not melody.meters or melody.bars is None:
        return melody
    gap, beat = melody.inter_onset, 4 / melody.meters[0][2]
    note = rng.choice(np.flatnonzero(_is_end(melody) | (gap > 1.4 * np.median(gap))).tolist())
    gain = beat * rng.choice((1, 1, 2, -1))
    if min(melody.duration[note], gap[note]) + gain < beat / 2:
        return melody
    change = gain * (np.arange(len(melody)) == note)
    moved = _rebuilt(melody, np.arange(len(melody)), gap + change, melody.duration + change)
    bars = melody.bars + gain * (melody.bars > melody.onset[note])
    is_written = rng.random() < 0.4 and (np.diff(bars) > beat / 2).all()
    return replace(moved, bars=bars) if is_written else moved


def _rebuilt(melody: Melody, notes: Ints, inter_onset: Floats, duration: Floats) -> Melody:
    """These notes of the melody in new lengths, under the same bars."""
    return replace(
        melody,
        pitch=melody.pitch[notes],
        onset=melody.onset[0] + inter_onset.cumsum() - inter_onset,
        duration=duration,
        phrases=Phrases(np.flatnonzero(_is_end(melody)[notes]).tolist()),
        themes=None,
    )


def _is_end(melody: Melody) -> Bools:
    assert melody.phrases
    return end_flags(melody.phrases.ends)


def _is_whole(values: Floats) -> Bools:
    whole: Bools = abs(values - np.rint(values)) < 1e-3
    return whole
