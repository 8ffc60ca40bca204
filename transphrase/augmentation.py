"""Variants of a melody whose labels stay right."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from transphrase.melody import Ints, Melody, Theme
from transphrase.tonality import major_tonic, scale_steps, step_pitches

LAST_NOTE_FACTORS = (0.5, 0.75, 1.5, 2.0)
SCALE_SHIFTS = (-3, -2, -1, 1, 2, 3)


def transposed(melody: Melody, semitones: int) -> Melody:
    meta = {name: value for name, value in melody.meta.items() if name != "key"}
    return replace(melody, pitch=melody.pitch + semitones, meta=meta)


def scale_shifted(melody: Melody, steps: int, tonic: int | None = None) -> Melody:
    """Move every note by the same number of steps of the melody's scale."""
    tonic = major_tonic(melody) if tonic is None else tonic
    return replace(melody, pitch=step_pitches(scale_steps(melody.pitch, tonic) + steps, tonic))


def last_note_changed(melody: Melody, factor: float) -> Melody:
    return replace(melody, duration=np.append(melody.duration[:-1], melody.duration[-1] * factor))


def split_or_merged(melody: Melody, rng: random.Random) -> Melody:
    """Split one note in two, or merge two of equal pitch that no rest or label separates."""
    can_merge = (melody.pitch[:-1] == melody.pitch[1:]) & (melody.rest_after[:-1] == 0)
    edges = {end + 1 for end in melody.phrases.ends} if melody.phrases else set()
    for theme in melody.themes.ranked if melody.themes else ():
        edges.update(edge for span in theme.spans for edge in span)
    pairs = [note for note in np.flatnonzero(can_merge).tolist() if note + 1 not in edges]
    copies = np.ones(len(melody), dtype=np.int64)
    if pairs and rng.random() < 0.5:
        note = rng.choice(pairs)
        copies[note + 1] = 0
        new = _repeated(melody, copies)
        new.duration[note] = melody.offset[note + 1] - melody.onset[note]
    else:
        note = rng.choices(range(len(melody)), melody.duration.tolist())[0]
        copies[note] = 2
        new = _repeated(melody, copies)
        half = min(melody.duration[note], melody.inter_onset[note]) / 2 or melody.duration[note] / 2
        new.onset[note + 1] += min(half, melody.inter_onset[note])
        new.duration[note : note + 2] = half, melody.duration[note] - half
    return new


def _repeated(melody: Melody, copies: Ints) -> Melody:
    """The melody with each note as often as `copies` says, and its labels renumbered."""
    starts = [0, *np.cumsum(copies).tolist()]
    phrases, themes = melody.phrases, melody.themes
    return replace(
        melody,
        pitch=melody.pitch.repeat(copies),
        onset=melody.onset.repeat(copies),
        duration=melody.duration.repeat(copies),
        phrases=phrases and replace(phrases, ends=[starts[end + 1] - 1 for end in phrases.ends]),
        themes=themes
        and replace(
            themes,
            ranked=[
                Theme([(starts[a], starts[b]) for a, b in theme.spans], theme.extra)
                for theme in themes.ranked
            ],
        ),
    )


def augment(
    melodies: Iterable[Melody],
    transpose: Iterable[int] = (),
    scale_shift: bool = False,
    last_note: bool = False,
    split_merge: bool = False,
    seed: int = 0,
) -> Iterator[Melody]:
    """Each melody, then one variant for each transposition and for each other change asked for.

    A variant that would leave the MIDI range is not made. The random choices depend on the seed
    and the melody's id alone.
    """
    shifts = [semitones for semitones in transpose if semitones]
    for melody in melodies:
        yield melody
        rng = random.Random(f"{seed} {melody.id}")
        variants = {f"transpose{shift:+d}": transposed(melody, shift) for shift in shifts}
        if scale_shift:
            steps = rng.choice(SCALE_SHIFTS)
            variants[f"scale-shift{steps:+d}"] = scale_shifted(melody, steps)
        if last_note:
            factor = rng.choice(LAST_NOTE_FACTORS)
            variants[f"last-note*{factor:g}"] = last_note_changed(melody, factor)
        if split_merge:
            variants[f"split-merge{seed}"] = split_or_merged(melody, rng)
        origin = melody.meta.get("origin_id", melody.id)
        for change, variant in variants.items():
            if variant.pitch.min() >= 0 and variant.pitch.max() <= 127:
                meta = variant.meta | {"origin_id": origin, "augmentation": change}
                yield replace(variant, id=f"{melody.id}@{change}", meta=meta)
