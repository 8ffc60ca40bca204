"""Fit the default theme finder's model: python -m scripts.fit_themes --data ARCHIVES

The ranker learns to put first the candidate with the best kappa on the POP909 training songs, and
the section network which bars hold the theme. Each member of the two committees leaves out a fifth
of the songs, and the scores on those are printed. Section networks in build/models are kept.
"""

import argparse
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from scripts.corpora import Corpora
from scripts.fitting import fitted
from scripts.models import path_of
from scripts.perceptrons import committee
from scripts.pop909 import from_midi
from transphrase.api import segment
from transphrase.evaluation.agreement import cohen
from transphrase.evaluation.themes import beat_starts, marked_beats
from transphrase.files import whole_file
from transphrase.learning.export import to_onnx
from transphrase.learning.section_network import Committee
from transphrase.learning.sections import SectionsTask
from transphrase.melody import Floats, Melody
from transphrase.models import Arrays, bundled, write_model
from transphrase.models.runtime import Trained, perceptron
from transphrase.themes import refrain, sections
from transphrase.themes.candidates import Candidates, survey
from transphrase.themes.evidence import features
from transphrase.themes.matching import Matcher

COMMITTEE, HIDDEN, EPOCHS, BATCH = 5, 24, 8, 32
SOFTNESS = 0.12
"""A candidate whose kappa is this much lower is wanted first e times less often."""


class Song(NamedTuple):
    melody: Melody
    features: Floats
    kappas: Floats
    found: Candidates


def _kappas(melody: Melody, found: Candidates) -> Floats:
    assert melody.themes
    starts = beat_starts(melody)
    truth, notes = marked_beats(starts, melody.themes.ranked), starts.nonzero()[0]
    guess = ((found.start[:, :, None] <= notes) & (notes < found.stop[:, :, None])).any(axis=1)
    table = [((guess == a) & (truth == b)).sum(axis=1) for a in (0, 1) for b in (0, 1)]
    return np.nan_to_num(cohen(np.array(table, dtype=float).T))


def examples(readings: list[Melody]) -> list[Song]:
    """For each song that has candidates: their features and their mean kappas."""
    songs = []
    for melody, second in zip(segment(readings[::2]), readings[1::2], strict=True):
        assert melody.phrases
        matcher = Matcher(melody)
        found = survey(matcher, melody.phrases.ends, 1 - refrain.VARIATION).candidates
        if len(found.start):
            kappas = (_kappas(melody, found) + _kappas(second, found)) / 2
            songs.append(Song(melody, features(matcher, found), kappas, found))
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


def member_of(melody: Melody) -> int:
    """The member of a committee that does not see this song."""
    return int(melody.id[-3:]) % COMMITTEE


def section_network(readings: list[Melody], member: int) -> SectionsTask:
    training, held_out = (
        [melody for melody in readings if (member_of(melody) == member) == is_out]
        for is_out in (False, True)
    )
    path = path_of(f"sections-{member}")
    return fitted(lambda: SectionsTask({}), path, training, held_out[::16], member)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    corpora = Corpora(parser.parse_args().data)
    readings, played = corpora.part("pop909-structure", "train"), from_midi(corpora, "train")
    barred = [melody for melody in (*readings, *played[::3]) if sections.grid(melody)]
    tasks = [section_network(barred, member) for member in range(COMMITTEE)]
    sources = {"the labels": examples(readings), "MIDI": examples(played)}
    songs = [song for own in sources.values() for song in own]
    every = np.concatenate([song.features for song in songs])
    centre, spread = every.mean(axis=0), every.std(axis=0) + 0.05
    scaled = [song._replace(features=(song.features - centre) / spread) for song in songs]
    rankers = [
        fit([song for song in scaled if member_of(song.melody) != member], member)
        for member in range(COMMITTEE)
    ]
    members = [
        (committee("rank", [ranker], centre, spread), task.trained())
        for ranker, task in zip(rankers, tasks, strict=True)
    ]
    for source, own in sources.items():
        alone, both, best = np.mean([_choices(s, *members[member_of(s.melody)]) for s in own], 0)
        print(
            f"held-out kappa from {source}: {both:.3f}; without the section network {alone:.3f}; "
            f"with the best candidates {best:.3f}"
        )
    example = tasks[0].batches(barred[:2], 2, random.Random(0))[0]()
    network = to_onnx(
        Committee(task.network.members[0] for task in tasks), SectionsTask.inputs, example
    )
    with whole_file(bundled("theme-ranker")) as file:
        card = {"arch": "theme-ranker", "config": tasks[0].config, "data": corpora.credits()}
        write_model(file, card, committee("rank", rankers, centre, spread), network)


def _choices(song: Song, ranker: Arrays, trained: Trained) -> list[float]:
    """The kappas of the choices without and with the section network, and of the best."""
    scores = perceptron(ranker, "rank", song.features)
    chosen = [
        refrain.consensus(song.found, scores, len(song.melody), opinion)[0]
        for opinion in (None, sections.opinion(song.melody, trained))
    ]
    return [*song.kappas[chosen], song.kappas.max()]


if __name__ == "__main__":
    main()
