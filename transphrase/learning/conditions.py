"""The ways in which a melody reaches a user's files. None of them moves a phrase end."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from transphrase.learning.task import numpy_rng
from transphrase.learning.variants import varied
from transphrase.melody import Melody, Meter, Phrases


def without_bars(melody: Melody) -> Melody:
    return replace(melody, bars=None, meters=None)


def wrong_bars(melody: Melody, rng: random.Random) -> Melody:
    """A sequencer's bars, laid over the notes with no regard for them."""
    count = rng.choice((4, 4, 4, 3, 2))
    first = melody.onset[0] - rng.choice((0, 0, 0.5, 1, 2))
    bars = np.arange(first, melody.offset[-1], count)
    return replace(melody, bars=bars, meters=[Meter(0, count, 4)])


def rescaled(melody: Melody, factor: float) -> Melody:
    """The same music in longer or shorter note values."""
    meters = melody.meters and [
        Meter(time * factor, count, max(round(unit / factor), 1))
        for time, count, unit in melody.meters
    ]
    return replace(
        melody,
        onset=melody.onset * factor,
        duration=melody.duration * factor,
        bars=None if melody.bars is None else melody.bars * factor,
        meters=meters,
    )


def played(melody: Melody, rng: random.Random) -> Melody:
    """Loose onsets, and lengths that are clipped or run into the next note."""
    draws = numpy_rng(rng)
    spread = rng.uniform(0.01, 0.1) * np.median(melody.inter_onset)
    onset = np.sort(melody.onset + draws.normal(0, spread, len(melody)))
    low = rng.uniform(0.5, 1)
    held = draws.uniform(low, low + rng.uniform(0.05, 0.35), len(melody))
    return replace(melody, onset=onset, duration=melody.duration * held)


def tidied(melody: Melody, rng: random.Random) -> Melody:
    """Played, then tidied by a reader: short rests are lost, and a few appear."""
    held = melody.duration * numpy_rng(rng).uniform(rng.choice((0.6, 0.7, 0.9)), 1, len(melody))
    room = np.maximum(melody.inter_onset, melody.duration)
    closed = held >= rng.choice((0, 0.5, 0.67, 0.67, 0.67)) * room
    return replace(
        melody, duration=np.where(closed, room, melody.duration if rng.random() < 0.5 else held)
    )


def medley(melodies: Sequence[Melody]) -> Melody:
    """One melody after another, each from a new bar where there are bars."""
    first = melodies[0]
    shifts, ends, end, notes = [], [], 0.0, 0
    bars: list[float] = []
    meters: list[Meter] = []
    barred = all(m.meters and m.bars is not None and len(m.bars) for m in melodies)
    for melody in melodies:
        assert melody.phrases
        shift = end - melody.onset[0]
        if barred and melody.bars is not None and melody.meters:
            if bars:
                length = meters[-1].bar_quarters
                shift += (bars[-1] - melody.bars[0] - shift + 1e-6) % length - 1e-6
                bars = [bar for bar in bars if bar < melody.bars[0] + shift - 1e-3]
            bars += (melody.bars + shift).tolist()
            meters = [meter for meter in meters if meter.time < end]
            meters += [m._replace(time=max(m.time + shift, end)) for m in melody.meters]
        shifts.append(shift)
        ends += [notes + last for last in melody.phrases.ends]
        end, notes = melody.offset[-1] + shift, notes + len(melody)
    return Melody(
        first.id,
        np.concatenate([melody.pitch for melody in melodies]),
        np.concatenate([m.onset + shift for m, shift in zip(melodies, shifts, strict=True)]),
        np.concatenate([melody.duration for melody in melodies]),
        np.array(bars) if barred else None,
        meters or None,
        first.meta,
        Phrases(ends),
    )


def roughened(melody: Melody, others: Sequence[Melody], rng: random.Random) -> Melody:
    """A variant under one draw of everything above. `others` could follow this melody."""
    if rng.random() < 0.04 and len(melody) < 100:
        following = rng.choices(others, k=3) if rng.random() < 0.5 else [melody] * rng.randint(1, 3)
        melody = medley([melody, *following])
    if not melody.meta.get("invented"):  # Those come in plenty, and need no variants.
        melody = varied(melody, rng)
    if rng.random() < 0.15:
        melody = rescaled(melody, rng.choice((0.5, 2)))
    draw = rng.random()
    if draw < 0.2:
        melody = without_bars(melody)
    elif draw < 0.24:
        melody = wrong_bars(melody, rng)
    draw = rng.random()
    if draw < 0.1:
        melody = tidied(melody, rng)
    elif draw < 0.17:
        melody = replace(melody, duration=np.maximum(melody.inter_onset, melody.duration))
    elif draw < 0.22:
        melody = played(melody, rng)
        if melody.bars is None:  # Played freely, so at no known tempo.
            melody = rescaled(melody, 2 ** rng.uniform(-0.7, 0.7))
    return melody
