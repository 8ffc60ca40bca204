"""RBM and ETPR at run time: a phrase ends before a note that its model finds surprising."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from transphrase.melody import Floats, Melody
from transphrase.models import Arrays
from transphrase.models.runtime import Trained
from transphrase.phrases import pause
from transphrase.phrases.method import Boundaries, Taste
from transphrase.phrases.peaks import peaks
from transphrase.phrases.tokens import Vocabulary, following, log_bin, preceding, pulse_of
from transphrase.phrases.windows import Notes, per_note

WINDOW_NOTES = 256
CLEARANCE = 6
VOCABULARY = Vocabulary({"interval": (0, 12), "contour": (-1, 1), "gap": (-3, 6), "rest": (0, 1)})


def inputs(notes: Notes) -> Arrays:
    """Each note is described by the way to it from the note before."""
    interval = notes.pitch - preceding(notes.pitch)
    pulse = pulse_of(notes)
    values = {
        "interval": abs(interval),
        "contour": np.sign(interval),
        "gap": preceding(log_bin(notes.inter_onset / pulse, 2)),
        "rest": preceding(notes.inter_onset - notes.duration > pause.SHORTEST_REST_QUARTERS),
    }
    return {"tokens": VOCABULARY.encode(values, notes.real)}


def surprises(melodies: Sequence[Melody], trained: Trained) -> list[Floats]:
    """By melody, (notes, predictors, features): how surprising the following note is."""

    def compute(notes: Notes) -> Floats:
        return following(trained.run(inputs(notes))).reshape(*notes.real.shape, -1)

    found = per_note(melodies, compute, WINDOW_NOTES, trained.batch_notes)
    return [values.reshape(len(values), -1, len(VOCABULARY.names)) for values in found]


def decide(melody: Melody, surprise: Floats, config: Mapping[str, Any]) -> Boundaries:
    """A boundary where at least half of the predictors have a peak.

    With `rests`, every rest is one too, and the peaks, strongest first, only fill the stretches
    that have none.
    """
    strength = surprise.sum(axis=2).T
    is_end = peaks(strength, config["k"]).mean(axis=0) >= 0.5
    if config["rests"]:
        voted, is_end = np.flatnonzero(is_end), pause.find([melody])[0].is_end
        is_end[-1] = True
        for note in voted[np.argsort(-strength.sum(axis=0)[voted], kind="stable")].tolist():
            is_end[note] |= not is_end[max(note - CLEARANCE, 0) : note + CLEARANCE + 1].any()
    return Boundaries(is_end)


def find(melodies: Sequence[Melody], trained: Trained, taste: Taste) -> list[Boundaries]:
    found = zip(melodies, surprises(melodies, trained), strict=True)
    return [decide(melody, surprise, trained.config) for melody, surprise in found]
