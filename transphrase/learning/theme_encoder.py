"""The encoder of two-bar fragments, trained by contrast with their augmented twins."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transphrase import augmentation
from transphrase.evaluation.themes import theme_row
from transphrase.learning.layers import (
    TokenSum,
    attend,
    attention_scores,
    key_mask,
    sinusoids,
    split_heads,
)
from transphrase.learning.task import Batch, Schedule, Task
from transphrase.melody import Melody
from transphrase.models import Arrays
from transphrase.phrases.windows import NoteTable, Window
from transphrase.themes import cl
from transphrase.tonality import major_tonic

OUTPUTS, HEADS = 128, 4
FASTEST_TURN = 24
"""In radians a bar: a quarter of a turn for a sixteenth note in 4/4."""
SHIFTED = 0.15
"""The share of views moved along the scale. With more, unrelated scale runs chain together."""
EPS_CHOICES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1)
FITTING_MELODIES = 800
Fragment = tuple[Melody, int]
"""With the tonic of its whole melody's scale."""


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.size = width // HEADS

    def forward(self, notes: Tensor, mask: Tensor) -> Tensor:
        query, key, value = split_heads(self.project(notes), HEADS, self.size)
        notes = notes + self.out(attend(attention_scores(query, key, mask), value))
        fed: Tensor = notes + self.feed(notes)
        return fed


class ThemeEncoder(nn.Module):
    """`by_time`, each note's state is turned by its onset before the states are averaged.

    A plain average forgets much of which pitch came when.
    """

    positions: Tensor
    turns: Tensor

    def __init__(self, width: int, layers: int, by_time: bool) -> None:
        super().__init__()
        self.by_time = by_time
        self.register_buffer("turns", torch.linspace(0, FASTEST_TURN, width // 2), persistent=False)
        self.embedding = TokenSum(cl.VOCABULARY.rows, width, 0.5)
        self.register_buffer("positions", sinusoids(cl.MOST_NOTES + 16, width), persistent=False)
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, OUTPUTS))

    def forward(self, tokens: Tensor, bars: Tensor, real: Tensor) -> Tensor:
        angles = bars[:, :, None] * self.turns
        cos, sin = angles.cos(), angles.sin()
        places = torch.cat((sin, cos), 2) if self.by_time else self.positions[: tokens.shape[1]]
        notes = self.embedding(tokens) + places
        for layer in self.layers:
            notes = layer(notes, key_mask(real))
        if self.by_time:
            x, y = notes.chunk(2, 2)
            notes = torch.cat((x * cos - y * sin, x * sin + y * cos), 2)
        pooled = (notes * real[:, :, None]).sum(1) / real.sum(1, keepdim=True)
        return functional.normalize(self.out(pooled).float(), dim=1)


class ThemeEncoderTask(Task):
    defaults: ClassVar[dict[str, Any]] = {
        "width": 64,
        "layers": 2,
        "pitch_shift": True,
        "duration_changes": True,
        "by_time": True,
        "temperature": 0.15,
        "eps": 0.6,
    }
    schedule = Schedule(epochs=4, rate=4e-3, batch_size=64)
    inputs = ("tokens", "bars", "real")
    needs_labels = False

    def build(self) -> nn.Module:
        return ThemeEncoder(self.config["width"], self.config["layers"], self.config["by_time"])

    def batches(
        self, melodies: Sequence[Melody], size: int, rng: random.Random
    ) -> Sequence[Callable[[], Arrays]]:
        """A melody's fragments share a batch, since they are what has to be told apart."""
        pieces = _fragments(rng.sample(melodies, len(melodies)))
        groups = [pieces[start : start + size] for start in range(0, len(pieces), size)]
        rng.shuffle(groups)
        return [partial(self._twins, group, rng) for group in groups]

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        """NT-Xent."""
        scores, twins = self._scores(batch)
        return functional.cross_entropy(scores / self.config["temperature"], twins)

    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        self.network.eval()
        with torch.inference_mode():
            batches = self.batches(melodies, self.schedule.batch_size, random.Random(0))
            results = [self._scores(self.tensors(make())) for make in batches]
        found = torch.cat([scores.argmax(1) == twins for scores, twins in results])
        return {"twin_found": float(found.float().mean())}

    def finish(self, training: Sequence[Melody], validation: Sequence[Melody]) -> None:
        """Where melodies have themes, they choose DBSCAN's radius.

        Kappa changes little with the radius, while F1 rises with it for nothing. So the choice is
        the widest radius whose kappa is within one standard error of the best.
        """
        if labelled := [melody for melody in training if melody.themes][:FITTING_MELODIES]:
            spans = [cl.fragments(melody) for melody in labelled]
            songs = list(
                zip(labelled, spans, cl.embed(labelled, spans, self.trained()), strict=True)
            )
            kappas = np.array(
                [
                    [
                        theme_row(
                            melody, melody.themes.ranked[:1], cl.clusters(own, vectors, eps)[:1]
                        )["kappa"]
                        or 0
                        for melody, own, vectors in songs
                        if melody.themes
                    ]
                    for eps in EPS_CHOICES
                ]
            )
            best = kappas[kappas.mean(axis=1).argmax()]
            is_close = kappas.mean(axis=1) >= best.mean() - best.std() / np.sqrt(len(best))
            self.config["eps"] = EPS_CHOICES[is_close.nonzero()[0][-1]]

    def _scores(self, batch: Batch) -> tuple[Tensor, Tensor]:
        vectors = self.forward(batch)
        index = torch.arange(len(vectors), device=vectors.device)
        return (vectors @ vectors.T).float() - 9 * (index == index[:, None]), index ^ 1

    def _twins(self, pieces: Sequence[Fragment], rng: random.Random) -> Arrays:
        views = [self._varied(*piece, rng) for piece in pieces for _ in range(2)]
        windows = [Window(at, 0, min(len(view), cl.MOST_NOTES)) for at, view in enumerate(views)]
        return cl.inputs(NoteTable(views).batch(windows), self.config["by_time"])

    def _varied(self, fragment: Melody, tonic: int, rng: random.Random) -> Melody:
        if self.config["pitch_shift"] and rng.random() < SHIFTED:
            fragment = augmentation.scale_shifted(
                fragment, rng.choice(augmentation.SCALE_SHIFTS), tonic
            )
        if self.config["duration_changes"] and rng.random() < 0.5:
            fragment = augmentation.last_note_changed(
                fragment, rng.choice(augmentation.LAST_NOTE_FACTORS)
            )
        if self.config["duration_changes"] and rng.random() < 0.7:
            fragment = augmentation.split_or_merged(fragment, rng)
        return fragment


def _fragments(melodies: Sequence[Melody]) -> list[Fragment]:
    """Each distinct fragment once, since a copy would be no contrast."""
    found = {}
    for melody in melodies:
        tonic = major_tonic(melody)
        for start, stop in cl.fragments(melody):
            piece = melody.section(start, stop)
            found[np.append(piece.pitch, piece.duration).tobytes()] = piece, tonic
    return list(found.values())
