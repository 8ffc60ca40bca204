"""Cadence, the default segmenter, at run time."""

from collections.abc import Sequence

import numpy as np

from transphrase.melody import Floats, Melody
from transphrase.models import Arrays
from transphrase.models.runtime import Trained
from transphrase.phrases.features import inputs
from transphrase.phrases.method import STYLES, Boundaries, Taste
from transphrase.phrases.windows import Notes, per_note

WINDOW_NOTES = 160
THRESHOLD = 0.45
"""The best cut for F1 on calibrated probabilities is half the F1 that is reached."""


def calibrated_odds(trained: Trained, batch: Arrays) -> Floats:
    """(windows, notes, 1): the log-odds that a phrase ends on each note."""
    odds: Floats = trained.run(batch).astype(float).clip(-30, 30) * trained.config["sharpness"]
    return odds


def find(melodies: Sequence[Melody], trained: Trained, taste: Taste) -> list[Boundaries]:
    style = STYLES.index(taste.style) if taste.style else np.nan
    cut = np.log(THRESHOLD / (1 - THRESHOLD)) - taste.granularity

    def compute(notes: Notes) -> Floats:
        odds = calibrated_odds(trained, inputs(notes, style))
        return np.dstack((odds > cut, 1 / (1 + np.exp(-odds))))

    results = per_note(melodies, compute, WINDOW_NOTES, trained.batch_notes)
    return [Boundaries(result[:, 0] > 0, result[:, 1]) for result in results]
