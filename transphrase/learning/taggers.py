"""Training for the three CRF taggers, and the two that are baselines."""

import random
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torchcrf import CRF

from transphrase.learning.layers import BiLstm, Dropout, TokenSum
from transphrase.learning.segmenter import SegmenterTask, places_in_phrase
from transphrase.learning.task import Batch, Schedule, numpy_rng
from transphrase.melody import Melody
from transphrase.models import Arrays
from transphrase.phrases import tagger
from transphrase.phrases.windows import Notes

ODD_METER_SHARE = 0.04
"""How often the metre is hidden, and how often renamed, so that those tokens are learned too."""


class TaggerTask(SegmenterTask):
    inputs = ("tokens", "real")
    window_notes = tagger.WINDOW_NOTES
    find = tagger.find

    def encode(self, notes: Notes, sources: Sequence[Melody], rng: random.Random) -> Arrays:
        draws = numpy_rng(rng)
        kind = draws.random(notes.size.shape) / ODD_METER_SHARE
        return tagger.inputs(
            notes._replace(
                pitch=notes.pitch + draws.integers(-12, 13, notes.size.shape),
                bar_length=notes.bar_length * (kind > 1),
                numerator=np.where(kind < 2, 13, notes.numerator),
            )
        )

    def crf_loss(self, emissions: Tensor, tags: Tensor, real: Tensor) -> Tensor:
        crf = self.network.get_submodule("crf")
        loss: Tensor = -crf(emissions.float(), tags, real, reduction="token_mean")
        return loss


class PlaceTagger(nn.Module):
    """Embeddings, a body, and a CRF over each note's place in its phrase."""

    def __init__(self, body: nn.Module, width: int, tags: int) -> None:
        super().__init__()
        self.embedding = TokenSum(tagger.VOCABULARY.rows, width, 0.3)
        self.body = body
        self.emit = nn.Linear(width, tags)
        self.crf = CRF(tags, batch_first=True)
        # A place is followed by the next one or by a new phrase; other moves start out unlikely.
        allowed = torch.diag(torch.ones(tags - 1), 1)
        allowed[:, 0] = allowed[-1, -1] = 1
        self.crf.transitions.data -= 10 * (1 - allowed)

    def forward(self, tokens: Tensor, real: Tensor) -> Tensor:
        emissions: Tensor = self.emit(self.body(self.embedding(tokens)))
        return emissions


class PlaceTaggerTask(TaggerTask):
    defaults: ClassVar[dict[str, Any]] = {"width": 128, "tags": 16, "dropout": 0.1}
    schedule = Schedule(epochs=16, rate=6e-3)

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        tags = places_in_phrase(batch["is_end"]).clamp(max=self.config["tags"] - 1)
        return self.crf_loss(self.forward(batch), tags, batch["real"])


class BiLstmCrfTask(PlaceTaggerTask):
    def build(self) -> nn.Module:
        width, dropout = self.config["width"], Dropout(self.config["dropout"])
        body = nn.Sequential(dropout, BiLstm(width, width), dropout, BiLstm(width, width), dropout)
        return PlaceTagger(body, width, self.config["tags"])


class _Convolution(nn.Module):
    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.convolve = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
        self.dropout = Dropout(dropout)

    def forward(self, notes: Tensor) -> Tensor:
        change = self.convolve(self.norm(notes).transpose(1, 2)).transpose(1, 2).relu()
        changed: Tensor = notes + self.dropout(change)
        return changed


class CnnCrfTask(PlaceTaggerTask):
    defaults: ClassVar[dict[str, Any]] = PlaceTaggerTask.defaults | {"width": 96}

    def build(self) -> nn.Module:
        width = self.config["width"]
        layers = [_Convolution(width, gap, self.config["dropout"]) for gap in (1, 1, 2, 4, 8)]
        return PlaceTagger(nn.Sequential(*layers, nn.LayerNorm(width)), width, self.config["tags"])
