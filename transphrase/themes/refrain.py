"""Refrain, the default theme finder: repeated runs of phrases, ranked by learned evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from transphrase.melody import Floats, Melody, Theme
from transphrase.models import Model
from transphrase.models.runtime import Trained, on_cpu, perceptron
from transphrase.themes import sections
from transphrase.themes.candidates import Candidates, bar_length, survey
from transphrase.themes.evidence import features
from transphrase.themes.form import form_letters
from transphrase.themes.matching import Matcher
from transphrase.themes.method import Finder, Wishes

VARIATION = 0.35
TEMPERATURE = 0.5
SECTIONS_SAY = 0.5
"""In a song, the section network's share of the vote for the first theme."""
MOST_SHARED = 0.4
"""The share of a theme's notes that better themes may have taken already."""


def finder(wishes: Wishes, model: Model) -> Finder:
    least = 1 - (VARIATION if wishes.variation is None else wishes.variation) - 1e-9
    trained = on_cpu(model) if "config" in model.card else None  # A ranker may come alone.

    def find(melodies: Sequence[Melody]) -> list[tuple[Melody, list[Theme]]]:
        return [_themes(melody, least, wishes.top, model, trained) for melody in melodies]

    return find


def _themes(
    melody: Melody, least: float, top: int, model: Model, trained: Trained | None
) -> tuple[Melody, list[Theme]]:
    assert melody.phrases
    matcher, ends = Matcher(melody), melody.phrases.ends
    found, phrases = survey(matcher, ends, least)
    if melody.phrases.labels is None:
        labels = form_letters(ends, phrases, least)
        melody = replace(melody, phrases=replace(melody.phrases, labels=labels))
    if not len(found.start):  # The phrases may be too long to show a repeat; half bars are not.
        cells = (melody.onset - melody.onset[0]) // (bar_length(melody, matcher.pulse) / 2)
        found = survey(
            matcher, np.flatnonzero(np.diff(cells, append=np.inf)).tolist(), max(least, 0.85)
        ).candidates
    if not len(found.start):
        return melody, []
    scores = perceptron(model.arrays, "rank", features(matcher, found))
    opinion = sections.opinion(melody, trained) if trained else None
    return melody, _distinct(found, scores, len(melody), top, opinion)


def consensus(
    found: Candidates, scores: Floats, notes: int, opinion: Floats | None
) -> tuple[int, float]:
    """The candidate that agrees best with all the well-ranked ones together, and its Dice score.

    Many candidates are near copies of one passage, so their vote is steadier than the top score.
    """
    votes = np.exp((scores - scores.max()) / TEMPERATURE).repeat(found.start.shape[1])
    opens, closes = (np.bincount(edge.ravel(), votes, notes + 1) for edge in found[:2])
    share = (opens - closes).cumsum()[:-1] * found.start.shape[1] / votes.sum()
    if opinion is not None:
        share += SECTIONS_SAY * (opinion - share)
    sizes = (found.stop - found.start).sum(axis=1)
    both, own, usual = found.inside(share).sum(axis=1) / notes, sizes / notes, share.mean()
    kappa = 2 * (both - own * usual) / (own + usual - 2 * own * usual + 1e-9)
    best = int(np.where(np.isfinite(scores), kappa + 1e-6 * scores, -np.inf).argmax())
    return best, float(2 * both[best] / (own[best] + usual))


def _distinct(
    found: Candidates, scores: Floats, notes: int, top: int, opinion: Floats | None
) -> list[Theme]:
    taken, sizes = np.zeros(notes), (found.stop - found.start).sum(axis=1)
    themes: list[Theme] = []
    while len(themes) < top:
        is_new = found.inside(taken).sum(axis=1) <= MOST_SHARED * sizes
        if not is_new.any():
            break
        best, agreement = consensus(
            found, np.where(is_new, scores, -np.inf), notes, None if themes else opinion
        )
        columns = [c for c in found.start[best].argsort().tolist() if found.stop[best, c]]
        spans = [(int(found.start[best, c]), int(found.stop[best, c])) for c in columns]
        for start, stop in spans:
            taken[start:stop] = 1
        extra = {
            "similarity": found.similarity[best, columns].round(3).tolist(),
            "prototype": columns.index(0),
            "score": round(agreement, 3),
        }
        themes.append(Theme(spans, extra))
    return themes
