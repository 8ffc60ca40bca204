"""Fit the default theme finder's ranker: python -m scripts.fit_themes --data ARCHIVES

It learns the kappa that each candidate would score on the POP909 training songs. Songs of the
validation folds are kept back, and their score is printed.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPRegressor

from scripts.corpora import Corpora
from scripts.perceptrons import fitted_arrays
from scripts.pop909 import from_midi
from transphrase.api import segment
from transphrase.evaluation.agreement import cohen
from transphrase.evaluation.themes import beat_starts, marked_beats
from transphrase.files import whole_file
from transphrase.melody import Floats, Melody
from transphrase.models import bundled, write_model
from transphrase.models.runtime import perceptron
from transphrase.themes import refrain
from transphrase.themes.candidates import Candidates, survey
from transphrase.themes.evidence import features
from transphrase.themes.matching import Matcher

VALIDATION_FOLDS = (6, 7)
COMMITTEE = 4


def _kappas(melody: Melody, found: Candidates) -> Floats:
    assert melody.themes
    starts = beat_starts(melody)
    truth, notes = marked_beats(starts, melody.themes.ranked), starts.nonzero()[0]
    guess = ((found.start[:, :, None] <= notes) & (notes < found.stop[:, :, None])).any(axis=1)
    table = [((guess == a) & (truth == b)).sum(axis=1) for a in (0, 1) for b in (0, 1)]
    return np.nan_to_num(cohen(np.array(table, dtype=float).T))


def examples(readings: list[Melody]) -> list[tuple[int, Floats, Floats]]:
    """For each song that has candidates: its fold, their features and their mean kappas."""
    songs = []
    for melody, second in zip(segment(readings[::2]), readings[1::2], strict=True):
        assert melody.phrases
        matcher = Matcher(melody)
        found = survey(matcher, melody.phrases.ends, 1 - refrain.VARIATION).candidates
        if len(found.start):
            kappas = (_kappas(melody, found) + _kappas(second, found)) / 2
            songs.append((melody.meta["fold"], features(melody, found, matcher.pulse), kappas))
    return songs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    corpora = Corpora(parser.parse_args().data)
    songs = examples(corpora.part("pop909-structure", "train")) + examples(from_midi(corpora, "train"))
    training = [song for song in songs if song[0] not in VALIDATION_FOLDS]
    rows, kappas = (np.concatenate([song[part] for song in training]) for part in (1, 2))
    networks = [
        MLPRegressor(hidden_layer_sizes=(32,), alpha=0.3, batch_size=256, max_iter=12, random_state=seed)
        for seed in range(COMMITTEE)
    ]
    arrays = fitted_arrays("rank", networks, rows, kappas)
    held_out = [song for song in songs if song[0] in VALIDATION_FOLDS]
    chosen = [own[perceptron(arrays, "rank", rows).argmax()] for _, rows, own in held_out]
    best = [own.max() for *_, own in held_out]
    print(f"validation kappa {np.mean(chosen):.3f}; the best candidates give {np.mean(best):.3f}")
    with whole_file(bundled("theme-ranker")) as file:
        write_model(file, {"arch": "theme-ranker", "data": corpora.credits()}, arrays)


if __name__ == "__main__":
    main()
