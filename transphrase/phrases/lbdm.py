"""The Local Boundary Detection Model (Cambouropoulos), with the edge rules of MIDI Toolbox."""

from collections.abc import Sequence

import numpy as np

from transphrase.melody import TIME_EPSILON, Floats, Melody
from transphrase.phrases.method import Boundaries
from transphrase.phrases.peaks import peaks
from transphrase.phrases.tokens import following, preceding
from transphrase.phrases.windows import Notes, per_whole_melody

WEIGHTS = (0.25, 0.5, 0.25)
"""Of pitch distance, inter-onset time and silence."""
K = 1.75
"""The best on Essen's training folds, which `make tables` checks."""


def strengths(notes: Notes) -> Floats:
    """The strength of the boundary after each note, from 0 to 1."""
    index = np.arange(notes.real.shape[1])
    rest = notes.inter_onset - notes.duration
    series = (
        abs(following(notes.pitch) - notes.pitch),
        notes.inter_onset,
        rest * (rest > TIME_EPSILON),
    )
    total = np.zeros(notes.real.shape)
    for weight, value in zip(WEIGHTS, series, strict=True):
        later = following(value)
        change = abs(later - value) / (later + value + 1e-6) * (index < notes.size - 2)
        strength = value * (preceding(change) + change) * ((index > 0) & (index < notes.size - 1))
        highest = strength.max(axis=1, keepdims=True)
        total += weight * strength / np.where(highest > 0.1, highest, 1)
    return total


def find(melodies: Sequence[Melody], k: float = K) -> list[Boundaries]:
    found = per_whole_melody(melodies, lambda notes: peaks(strengths(notes), k), with_bars=False)
    return [Boundaries(is_end) for is_end in found]
