"""Fit the default theme finder's ranker: python -m scripts.fit_themes --data ARCHIVES

It learns to put first the candidate with the best kappa on the POP909 training songs. Songs of the
validation folds are kept back, and their score is printed.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from scripts.corpora import Corpora
from scripts.perceptrons import committee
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

VALIDATION_FOLDS = (7,)
COMMITTEE, HIDDEN, EPOCHS, BATCH = 6, 24, 8, 32
SOFTNESS = 0.12
"""A candidate whose kappa is this much lower is wanted first e times less often."""


class Song(NamedTuple):
    fold: int
    features: Floats
    kappas: Floats
    found: Candidates
    notes: int


def _kappas(melody: Melody, found: Candidates) -> Floats:
    assert melody.themes
    starts = beat_starts(melody)
    truth, notes = marked_beats(starts, melody.themes.ranked), starts.nonzero()[0]
    guess = ((found.start[:, :, None] <= notes) & (notes < found.stop[:, :, None])).any(axis=1)
    table = [((guess == a) & (truth == b)).sum(axis=1) for a in (0, 1) for b in (0, 1)]
    return np.nan_to_num(cohen(np.array(table, dtype=float).T))


def examples(readings: list[Melody]) -> list[Song]:
    """For each song that has candidates: its fold, their features and their mean kappas."""
    songs = []
    for melody, second in zip(segment(readings[::2]), readings[1::2], strict=True):
        assert melody.phrases
        matcher = Matcher(melody)
        found = survey(matcher, melody.phrases.ends, 1 - refrain.VARIATION).candidates
        if len(found.start):
            kappas = (_kappas(melody, found) + _kappas(second, found)) / 2
            songs.append(
                Song(melody.meta["fold"], features(matcher, found), kappas, found, len(melody))
            )
    return songs


def fit(songs: list[Song], seed: int) -> list[Floats]:
    """The layers of one network, fitted on standardised features by a softmax over each song."""
    torch.manual_seed(seed)
    first, second = torch.nn.Linear(songs[0].features.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, 1)
    network = torch.nn.Sequential(torch.nn.Dropout(0.1), first, torch.nn.ReLU(), second)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    for epoch in range(EPOCHS):
        optimizer.param_groups[0]["lr"] = 1e-2 * (1 - epoch / EPOCHS)
        for batch in torch.randperm(len(songs)).split(BATCH):
            rows, kappas = (
                [torch.tensor(songs[i][part]).float() for i in batch] for part in (1, 2)
            )
            scores = network(torch.cat(rows))[:, 0].split([len(own) for own in kappas])
            wanted = (pad_sequence(kappas, True, -1e3) / SOFTNESS).softmax(1)
            loss = torch.nn.functional.cross_entropy(pad_sequence(list(scores), True, -1e3), wanted)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
    return [p.detach().numpy().T for layer in (first, second) for p in (layer.weight, layer.bias)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    corpora = Corpora(parser.parse_args().data)
    songs = examples(corpora.part("pop909-structure", "train")) + examples(
        from_midi(corpora, "train")
    )
    training = [song for song in songs if song.fold not in VALIDATION_FOLDS]
    every = np.concatenate([song.features for song in training])
    centre, spread = every.mean(axis=0), every.std(axis=0) + 0.05
    scaled = [song._replace(features=(song.features - centre) / spread) for song in training]
    arrays = committee("rank", [fit(scaled, seed) for seed in range(COMMITTEE)], centre, spread)
    held_out = [song for song in songs if song.fold in VALIDATION_FOLDS]
    chosen = [
        s.kappas[refrain.consensus(s.found, perceptron(arrays, "rank", s.features), s.notes)[0]]
        for s in held_out
    ]
    best = [song.kappas.max() for song in held_out]
    print(f"validation kappa {np.mean(chosen):.3f}; the best candidates give {np.mean(best):.3f}")
    with whole_file(bundled("theme-ranker")) as file:
        write_model(file, {"arch": "theme-ranker", "data": corpora.credits()}, arrays)


if __name__ == "__main__":
    main()
