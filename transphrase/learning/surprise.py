"""The two unsupervised segmenters. Their networks never see a label."""

import random
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transphrase.learning.layers import Lstm, TokenSum, feature_surprise
from transphrase.learning.segmenter import SegmenterTask, boundary_metrics, per_note
from transphrase.learning.task import Batch, Schedule
from transphrase.melody import Melody
from transphrase.models import Arrays
from transphrase.phrases import surprise
from transphrase.phrases.surprise import VOCABULARY
from transphrase.phrases.windows import Notes

K_CHOICES = np.arange(0.25, 3.01, 0.25).tolist()
SIZES = VOCABULARY.sizes.tolist()
UNITS = sum(SIZES)
FITTING_MELODIES = 2000


class SurpriseTask(SegmenterTask):
    inputs = ("tokens",)
    needs_labels = False
    window_notes = surprise.WINDOW_NOTES
    find = surprise.find

    def encode(self, notes: Notes, sources: Sequence[Melody], rng: random.Random) -> Arrays:
        return surprise.inputs(notes)

    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        found = np.concatenate(surprise.surprises(melodies, self.trained()))
        return {"log_likelihood": -float(found.sum(axis=2).mean())}

    def finish(self, training: Sequence[Melody], validation: Sequence[Melody]) -> None:
        """Where there are labels, they choose the peak picker's k."""
        if labelled := [melody for melody in training if melody.phrases]:
            labelled = labelled[:: len(labelled) // FITTING_MELODIES + 1]
            found = list(zip(labelled, surprise.surprises(labelled, self.trained()), strict=True))

            def f1(k: float) -> float:
                guesses = [surprise.decide(*pair, self.config | {"k": k}) for pair in found]
                return boundary_metrics(labelled, guesses)["f1"]

            self.config["k"] = max(K_CHOICES, key=f1)


class Rbm(nn.Module):
    """A restricted Boltzmann machine over n-grams, with one softmax unit per note and feature."""

    feature_of: Tensor

    def __init__(self, gram: int, hidden: int) -> None:
        super().__init__()
        self.gram = gram
        self.weights = nn.Parameter(0.01 * torch.randn(gram * UNITS, hidden))
        self.visible = nn.Parameter(torch.zeros(gram * UNITS))
        self.hidden = nn.Parameter(torch.zeros(hidden))
        feature_of = torch.arange(len(SIZES)).repeat_interleave(torch.tensor(SIZES))
        self.register_buffer("feature_of", feature_of, persistent=False)

    def grams(self, tokens: Tensor) -> Tensor:
        """The n-gram that ends on each note, one-hot, with zeros before the first note."""
        units = torch.arange(1, UNITS + 1, device=tokens.device)
        notes = functional.pad(
            (tokens[:, :, self.feature_of] == units).float(), (0, 0, self.gram - 1, 0)
        )
        return torch.cat([notes[:, at : at + tokens.shape[1]] for at in range(self.gram)], dim=2)

    def free_energy(self, grams: Tensor) -> Tensor:
        return -grams @ self.visible - functional.softplus(grams @ self.weights + self.hidden).sum(
            -1
        )

    def resample(self, grams: Tensor) -> Tensor:
        hidden = (grams @ self.weights + self.hidden).sigmoid()
        scores = (torch.rand_like(hidden) < hidden).float() @ self.weights.T + self.visible
        scores = scores.float() - (-torch.rand_like(grams).clamp(min=1e-9).log()).log()
        parts = scores.unflatten(-1, (self.gram, UNITS)).split(SIZES, -1)
        return torch.cat([part == part.amax(-1, True) for part in parts], -1).flatten(-2).float()

    def forward(self, tokens: Tensor) -> Tensor:
        """The surprise of each feature of a note, given the rest of the n-gram that it ends."""
        grams = self.grams(tokens)
        last = self.weights[-UNITS:]
        own = last[(tokens[:, :, self.feature_of] - 1).clamp(min=0).long()]
        drive = (grams @ self.weights + self.hidden)[:, :, None] - own + last
        # The softplus, in the form that onnxruntime computes fastest.
        scores = self.visible[-UNITS:] - (-drive.clamp(max=12)).sigmoid().log().sum(3)
        return feature_surprise(scores, tokens, SIZES)[:, :, None]


class RbmTask(SurpriseTask):
    defaults: ClassVar[dict[str, Any]] = {
        "gram": 10,
        "hidden": 64,
        "k": 1.0,
        "rests": False,
    }
    schedule = Schedule(epochs=6, rate=5e-3)
    network: Rbm

    def build(self) -> nn.Module:
        return Rbm(self.config["gram"], self.config["hidden"])

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        """Contrastive divergence with one Gibbs step."""
        grams = self.network.grams(batch["tokens"])
        with torch.no_grad():
            present = grams.unflatten(2, (-1, UNITS)).amax(3).repeat_interleave(UNITS, 2)
            dreamt = self.network.resample(grams) * present
        gap = self.network.free_energy(grams) - self.network.free_energy(dreamt)
        return per_note(gap, batch["real"])


class Predictor(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = TokenSum(VOCABULARY.rows, width, 0.3)
        self.lstm = Lstm(width, width)
        self.emit = nn.Linear(width, UNITS)

    def forward(self, tokens: Tensor) -> Tensor:
        before = functional.pad(self.embedding(tokens), (0, 0, 1, 0))[:, :-1]
        return feature_surprise(self.emit(self.lstm(before)[0]).float(), tokens, SIZES)


class Ensemble(nn.ModuleList):
    def forward(self, tokens: Tensor) -> Tensor:
        return torch.stack([predictor(tokens) for predictor in self], dim=2)


class EtprTask(SurpriseTask):
    defaults: ClassVar[dict[str, Any]] = {
        "predictors": 4,
        "width": 32,
        "k": 1.5,
        "rests": True,
    }
    schedule = Schedule(epochs=4, rate=1e-2)

    def build(self) -> nn.Module:
        return Ensemble(Predictor(self.config["width"]) for _ in range(self.config["predictors"]))

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        return per_note(self.forward(batch).mean((2, 3)), batch["real"])
