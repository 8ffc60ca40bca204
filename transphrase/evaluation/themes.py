"""Scores for themes.

Beat scores: a beat is a quarter note counted from the barline, and it is in the theme when a note
of the first-ranked theme starts in it. Marking everything gives a high F1, so Cohen's `kappa` and
the `coverage`, both over the beats in which any note starts, always stand beside it.

MIREX scores compare all ranked themes, as sets of notes, and follow `mir_eval.pattern`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from transphrase.evaluation.agreement import cohen, pair_table
from transphrase.melody import Bools, Floats, Melody, Theme
from transphrase.metre import bar_places

OCCURRENCE_THRESHOLD = 0.75
_EARLY = 1e-3


def beat_starts(melody: Melody) -> Bools:
    """For each note, whether it is the first to start in its beat."""
    if places := bar_places(melody, _EARLY):
        beats = places.bar * 1e6 + np.floor(places.position + _EARLY)
    else:
        beats = np.floor(melody.onset + _EARLY)
    starts: Bools = np.diff(beats, prepend=np.inf) != 0
    return starts


def marked_beats(starts: Bools, themes: Sequence[Theme]) -> Bools:
    """For each beat in which a note starts, whether one of the first theme's does."""
    notes = np.zeros(len(starts), dtype=np.bool_)
    for start, stop in themes[0].spans if themes else ():
        notes[start:stop] = True
    return np.logical_or.reduceat(notes, starts.nonzero()[0])


def theme_row(
    melody: Melody, reference: Sequence[Theme], estimate: Sequence[Theme]
) -> dict[str, Any]:
    starts = beat_starts(melody)
    truth, guess = marked_beats(starts, reference), marked_beats(starts, estimate)
    hits, wanted, marked = (int(flags.sum()) for flags in (truth & guess, truth, guess))
    kappa = float(cohen(pair_table(truth, guess)))
    return {
        "precision": hits / marked if marked else None,
        "recall": hits / wanted if wanted else None,
        "f1": 2 * hits / (wanted + marked) if wanted + marked else None,
        "kappa": None if np.isnan(kappa) else kappa,
        "coverage": marked / len(guess),
        **mirex(reference, estimate),
    }


def mirex(reference: Sequence[Theme], estimate: Sequence[Theme]) -> dict[str, dict[str, float]]:
    """Establishment asks whether each theme was found at all; occurrence, how often it was."""
    scores = [[_cardinality(a, b) for b in estimate if b.spans] for a in reference if a.spans]
    if not scores or not scores[0]:
        return {
            "establishment": _best_matches(np.zeros((1, 1))),
            "occurrence": _best_matches(np.zeros((1, 1))),
        }
    best = np.array([[pair.max() for pair in row] for row in scores])
    sides = np.array([[(pair.max(0).mean(), pair.max(1).mean()) for pair in row] for row in scores])
    found = best >= OCCURRENCE_THRESHOLD
    rows, columns = found.nonzero()
    relevant = (
        (sides * found[:, :, None])[np.ix_(rows, columns)] if len(rows) else np.zeros((1, 1, 2))
    )
    return {
        "establishment": _best_matches(best),
        "occurrence": _best_matches(relevant[:, :, 0], relevant[:, :, 1]),
    }


def _cardinality(reference: Theme, estimate: Theme) -> Floats:
    """For each two occurrences, their shared notes over the notes of the longer."""
    (start, stop), (other_start, other_stop) = (
        np.array(reference.spans).T[:, :, None],
        np.array(estimate.spans).T,
    )
    shared = (np.minimum(stop, other_stop) - np.maximum(start, other_start)).clip(0)
    scores: Floats = shared / np.maximum(stop - start, other_stop - other_start)
    return scores


def _best_matches(scores: Floats, recall_scores: Floats | None = None) -> dict[str, float]:
    precision = float(scores.max(axis=0).mean())
    recall = float((scores if recall_scores is None else recall_scores).max(axis=1).mean())
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {"precision": precision, "recall": recall, "f1": f1}
