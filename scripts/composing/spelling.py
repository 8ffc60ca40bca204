"""A tune as the few symbols that a composer chooses among, and what it knows before each note."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from transphrase.arrays import nearest
from transphrase.learning.cadence import style_of
from transphrase.melody import Floats, Ints, Melody, Phrases, end_flags
from transphrase.metre import bar_places
from transphrase.phrases.method import STYLES
from transphrase.phrases.tokens import METERS, Column, Tokens, Vocabulary, log_bin, preceding

UNIT = 48
"""Ticks in a tune's unit, which is the plain note value nearest to its median length."""
TICKS = np.array(
    [6, 8, 12, 16, 18, 24, 32, 36, 48, 60, 64, 72, 84, 96, 108, 120, 128, 144, 168, 192, 216, 240]
    + [units * UNIT for units in (6, 7, 8, 9, 10, 12, 14, 16)]
)
RESTS = np.append(0, TICKS)
BELOW_FINAL, ABOVE_FINAL = 14, 21
CHOICES = (3, len(TICKS), len(RESTS), BELOW_FINAL + ABOVE_FINAL + 1)
"""For each note in turn: what it ends, its length, the rest within that length, and its pitch."""
TUNE_END = 2
_FAR = 1 << 20
_LOOK_BACK = (1, 2, 3, 4)
_LENGTH, _REST, _PITCH = ((0, size - 1) for size in CHOICES[1:])

VOCABULARY = Vocabulary(
    {
        "style": (0, len(STYLES) - 1),
        "is_variant": (0, 1),
        "meter": (-1, len(METERS) - 1),
        "unit": (-3, 2),
        "bar": (0, 22),
        "last_end": (0, 1),
        "last_length": _LENGTH,
        "last_rest": _REST,
        "last_pitch": _PITCH,
        "last_interval": (-12, 12),
        "earlier_length": _LENGTH,
        "earlier_pitch": _PITCH,
        "place": (0, 23),
        "half_bars": (0, 7),
        "phrase": (0, 15),
        "phrase_mod_4": (0, 3),
        "phrase_place": (0, 23),
        "phrase_notes": (0, 24),
        "phrase_bars": (0, 32),
        "phrase_units": (0, 39),
    }
    | {
        f"{name}_{back}": limits
        for back in _LOOK_BACK
        for name, limits in {
            "length": _LENGTH,
            "pitch": _PITCH,
            "moved": _PITCH,
            "fit": (0, 19),
            "notes_left": (-5, 10),
        }.items()
    }
)


class Heading(NamedTuple):
    """What is settled before the first note. `bar` and `start`, the place in it, are in ticks."""

    style: float
    is_variant: float
    meter: float
    unit: float
    bar: float
    start: float


def spelled(melody: Melody, backwards: bool, is_variant: bool = False) -> tuple[Heading, Ints]:
    """The heading, and the choices of shape (notes, 4) in the order of writing."""
    assert melody.phrases
    unit = np.rint(np.log2(np.median(melody.inter_onset)))
    scale = UNIT / 2**unit
    length = nearest(TICKS, melody.inter_onset * scale)
    pitch = (melody.pitch - melody.pitch[-1]).clip(-BELOW_FINAL, ABOVE_FINAL) + BELOW_FINAL
    ends = end_flags(melody.phrases.ends)
    notes = np.stack((ends, length, nearest(RESTS, melody.rest_after * scale), pitch), 1)
    bar = start = np.nan
    if places := bar_places(melody):
        bar, start = np.rint(places.length[0] * scale), np.rint(places.position[0] * scale)
    if backwards:
        notes[:, 0] = np.roll(ends, 1)
        notes, start = notes[::-1], -(start + TICKS[length].sum()) % bar
    notes[-1, 0] = TUNE_END
    signature = melody.meters[0][1:] if melody.meters else None
    meter = METERS.index(signature) if signature in METERS else -1
    return Heading(style_of(melody), is_variant, meter, unit, bar, start), notes


def written(like: Melody, heading: Heading, notes: Ints, backwards: bool) -> Melody:
    """The inverse of `spelled`, with the metre and `meta` of the tune that lent its heading."""
    ends, length, rest, pitch = (notes[::-1] if backwards else notes).T
    gap, quarters = TICKS[length], 2**heading.unit / UNIT
    start = -(heading.start + gap.sum()) % heading.bar if backwards else heading.start
    bars = None
    if np.isfinite(start):
        bars = np.arange(-start % heading.bar, gap.sum(), heading.bar) * quarters
    return replace(
        like,
        pitch=pitch + 60 - BELOW_FINAL,
        onset=(gap.cumsum() - gap) * quarters,
        duration=np.where(RESTS[rest] < gap, gap - RESTS[rest], gap) * quarters,
        bars=bars,
        meters=like.meters and like.meters[:1],
        phrases=Phrases(np.flatnonzero(np.roll(ends, -backwards)).tolist()),
    )


def context(headings: Sequence[Heading] | Floats, notes: Ints, newest: int = 0) -> Tokens:
    """Tokens for the `newest` notes of each tune, or for all. Each rests on earlier notes alone."""
    heading = dict(zip(Heading._fields, np.asarray(headings, float).T[:, :, None], strict=True))
    ends, length, rest, pitch = notes.transpose(2, 0, 1)
    ends, index = np.minimum(ends, 1), np.arange(notes.shape[1])
    time = TICKS[length].cumsum(1) - TICKS[length]
    phrase = ends.cumsum(1) - ends
    first = np.maximum.accumulate(np.roll(ends, 1, 1) * index, axis=1)
    since = time - np.take_along_axis(time, first, 1)
    # One rising key for all notes finds the note that sounds at a time of an earlier phrase.
    keys = (np.arange(len(notes))[:, None] * _FAR + phrase) * _FAR + since
    own = np.s_[:, -newest - 1 if newest else 0 :]

    def before(column: Column, steps: int = 1) -> Column:
        return np.where(index >= steps, np.roll(column, steps, 1), np.nan)[own]

    bar, count = heading["bar"], (index - first)[own]
    measure = np.where(np.isfinite(bar), bar, 8 * UNIT)
    values = heading | {
        "bar": log_bin(bar / UNIT, 5),
        "last_end": before(ends),
        "last_length": before(length),
        "last_rest": before(rest),
        "last_pitch": before(pitch),
        "last_interval": before(pitch) - before(pitch, 2),
        "earlier_length": before(length, 2),
        "earlier_pitch": before(pitch, 2),
        "place": np.rint(24 * (heading["start"] + time[own]) / bar) % 24,
        "half_bars": np.rint(2 * time[own] / measure) % 8,
        "phrase": phrase[own],
        "phrase_mod_4": phrase[own] % 4,
        "phrase_place": np.rint(24 * (heading["start"] + (time - since)[own]) / bar) % 24,
        "phrase_notes": count,
        "phrase_bars": np.rint(4 * since[own] / measure),
        "phrase_units": np.rint(2 * since[own] / UNIT),
    }
    for back in _LOOK_BACK:
        wanted = keys[own] - back * _FAR
        twin = (keys.ravel().searchsorted(wanted, "right") - 1).clip(0)
        opening = wanted - since[own]
        size = keys.ravel().searchsorted(opening + _FAR) - keys.ravel().searchsorted(opening)
        copied = (pitch.take(twin) == pitch[own]) + 2 * (length.take(twin) == length[own])
        in_step = keys.take(twin) == wanted
        found = {
            "length": length.take(twin),
            "pitch": pitch.take(twin),
            "moved": pitch.take(twin) - pitch.take(twin - 1) + values["last_pitch"],
            "fit": ends.take(twin) + 2 * in_step + 4 * np.where(count, preceding(copied), 4),
            "notes_left": size - 1 - count,
        }
        found["moved"][twin % len(index) == 0] = np.nan
        exists = phrase[own] >= back
        values |= {f"{name}_{back}": np.where(exists, v, np.nan) for name, v in found.items()}
    return VOCABULARY.encode(values, np.ones(count.shape, bool))[:, -newest:]
