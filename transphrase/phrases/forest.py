"""The random forest of van Kranenburg (2020) at run time: a window of five notes decides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from transphrase.melody import Floats, Melody
from transphrase.models.runtime import Trained
from transphrase.phrases.method import Boundaries, Taste
from transphrase.phrases.tokens import following, masked_median, preceding, scale_degrees
from transphrase.phrases.windows import Notes, per_whole_melody


def features(notes: Notes) -> NDArray[np.float32]:
    """(windows, notes, features): eight for each note from two before this one to two after."""
    length = np.maximum(notes.inter_onset, 1e-3)
    interval = notes.pitch - preceding(notes.pitch)
    barred = notes.bar_length > 0
    bar = np.where(barred, notes.bar_length, 1)
    completed = (notes.position + length - notes.position[:, :1]) / bar
    own = (
        interval,
        np.sign(interval),
        scale_degrees(notes)[0],
        np.where(barred, _beat_strength(notes.position / bar, notes.numerator), -1),
        length / np.maximum(masked_median(length, notes), 1e-3),
        length / preceding(length),
        np.maximum(1 - notes.duration / length, 0).round(2),
        np.where(barred, abs(completed - np.rint(completed)) < 0.01, -1),
    )
    here = np.stack(own, axis=2, dtype=np.float32)
    before, after = preceding(here), following(here)
    return np.concatenate((preceding(before), before, here, after, following(after)), axis=2)


def _beat_strength(in_bar: Floats, numerator: Floats) -> Floats:
    """1 on the downbeat, and half as much for each level further down the metre."""
    first = np.where((numerator % 3 == 0) & (numerator % 2 == 1), 3, 2)
    second = np.where(np.isin(numerator, (6, 9)), 3, 2)
    strength = np.full(in_bar.shape, 1 / 32)
    for level, parts in enumerate(
        (np.ones_like(first), first, first * second, 2 * first * second, 4 * first * second)
    ):
        on_level = abs(in_bar * parts - np.rint(in_bar * parts)) < 0.02
        strength = np.maximum(strength, on_level / 2**level)
    return strength


def find(melodies: Sequence[Melody], trained: Trained, taste: Taste) -> list[Boundaries]:
    def compute(notes: Notes) -> Floats:
        rows = features(notes).reshape(notes.real.size, -1)
        return trained.run({"features": rows}).reshape(notes.real.shape).astype(float).clip(0, 1)

    found = per_whole_melody(melodies, compute)
    return [Boundaries(share > trained.config["threshold"], share) for share in found]
