"""Cadence, the default segmenter, at run time."""

from collections.abc import Sequence

import numpy as np

from transphrase.melody import Floats, Melody
from transphrase.models import Arrays
from transphrase.models.runtime import Trained
from transphrase.phrases.features import inputs
from transphrase.phrases.method import STYLES, Boundaries, Taste
from transphrase.phrases.phrasings import judged
from transphrase.phrases.windows import Notes, per_note

WINDOW_NOTES = 160
GROUP_NOTES = 6144
"""Features are made for several of the network's batches at once, so the advisers get full ones."""
THRESHOLD = 0.45
"""The best cut for F1 on calibrated probabilities is half the F1 that is reached."""
CUT = np.log(THRESHOLD / (1 - THRESHOLD))
DOUBT = 0.4
"""A tune is in doubt when a note's log-odds are this near the cut. Wider gains next to nothing."""


def calibrated_odds(trained: Trained, batch: Arrays) -> Floats:
    """(windows, notes): the log-odds that a phrase ends on each note."""
    count = -(-batch["real"].size // trained.batch_notes)
    parts = zip(*(np.array_split(array, count) for array in batch.values()), strict=True)
    raw = np.concatenate([trained.run(dict(zip(batch, part, strict=True))) for part in parts])
    odds: Floats = raw[:, :, 0].astype(float).clip(-30, 30) * trained.config["sharpness"]
    return odds


def find(melodies: Sequence[Melody], trained: Trained, taste: Taste) -> list[Boundaries]:
    style = STYLES.index(taste.style) if taste.style else np.nan

    def compute(notes: Notes) -> Floats:
        batch = inputs(notes, style)
        odds = calibrated_odds(trained, batch)
        if trained.advisers and not taste.style:
            _reconsider(odds, notes, batch, trained)
        return np.dstack((odds > CUT - taste.granularity, 1 / (1 + np.exp(-odds))))

    results = per_note(melodies, compute, WINDOW_NOTES, max(GROUP_NOTES, trained.batch_notes))
    return [Boundaries(result[:, 0] > 0, result[:, 1]) for result in results]


def _reconsider(odds: Floats, notes: Notes, batch: Arrays, trained: Trained) -> None:
    """Ask the advisers about the tunes in doubt. They know whole tunes, and no chosen style."""
    inner = np.arange(odds.shape[1]) < notes.size - 1
    is_whole = notes.before + notes.after == 0
    rows = ((abs(odds - CUT) < DOUBT) & inner & is_whole).any(axis=1)
    if not rows.any():
        return
    if scholar := trained.advisers.get("scholar"):
        second = calibrated_odds(scholar(), {name: array[rows] for name, array in batch.items()})
        odds[rows] = (odds[rows] + second) / 2
    if judge := trained.advisers.get("judge"):
        odds[rows] = judged(odds[rows], Notes._make(column[rows] for column in notes), judge())
