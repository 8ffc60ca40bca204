"""Cadence, the default segmenter: recurrent layers, and attention that follows repeats."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transphrase.learning.conditions import roughened
from transphrase.learning.layers import BiLstm, Dropout, TokenSum, key_mask
from transphrase.learning.segmenter import SegmenterTask, per_note, places_in_phrase
from transphrase.learning.task import Batch, Schedule
from transphrase.melody import Melody
from transphrase.models import Arrays
from transphrase.phrases import cadence, features
from transphrase.phrases.method import STYLES
from transphrase.phrases.windows import Notes

PLACES = 16
_CORPUS_STYLES = {"meertens": "dutch", "chorales": "chorale", "europe": "european", "china": "chinese"}


def style_of(melody: Melody) -> float:
    """The index of a training melody's style, from its `meta`, or NaN."""
    for key in ("style", "corpus", "region"):
        name = str(melody.meta.get(key))
        if (style := _CORPUS_STYLES.get(name, name)) in STYLES:
            return STYLES.index(style)
    return np.nan


class Recurrence(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = BiLstm(width, width)
        self.out = nn.Linear(width, width)

    def forward(self, notes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        return self.out(self.lstm(notes))


class Conv(nn.Module):
    def __init__(self, width: int, d: int) -> None:
        super().__init__()
        self.d = d
        self.lin = nn.Linear(3 * width, 2 * width)

    def forward(self, notes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        p = functional.pad(notes, (0, 0, self.d, self.d))
        return functional.glu(self.lin(torch.cat((p[:, : -2 * self.d], notes, p[:, 2 * self.d :]), 2)))


class Ffn(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.a, self.b = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, notes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        return self.b(self.a(notes).relu())


class RepeatAttention(nn.Module):
    """Attention drawn to the places where the music around a boundary comes again."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.size = heads, 16
        self.project = nn.Linear(width, 3 * heads * self.size)
        self.out = nn.Linear(heads * self.size, width)
        self.pull = nn.Parameter(torch.rand(heads, features.PAIR_CHANNELS) * 0.4)

    def forward(self, notes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self.project(notes).unflatten(2, (3, self.heads, self.size)).permute(2, 0, 3, 1, 4)
        scores = (query * self.size**-0.5) @ key.transpose(2, 3)
        pull = (self.pull / 32).expand(pairs.shape[0], -1, -1)
        scores = scores + (pull @ pairs).view_as(scores) + mask.to(scores.dtype)
        return self.out((scores.softmax(3) @ value).transpose(1, 2).flatten(2))


class Cadence(nn.Module):
    def __init__(self, c: dict[str, Any]) -> None:
        super().__init__()
        width = c["width"]
        self.embedding = TokenSum(features.VOCABULARY.rows, width, 0.1, c["feature_dropout"])
        make = {"l": lambda: Recurrence(width), "a": lambda: RepeatAttention(width, c["heads"]), "f": lambda: Ffn(width)}
        self.blocks = nn.ModuleList(Conv(width, int(k)) if k.isdigit() else make[k]() for k in c["layers"])
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in c["layers"])
        self.dropout = Dropout(c["dropout"])
        self.norm = nn.LayerNorm(width)
        self.emit = nn.Linear(width, 1)
        self.places = nn.Linear(width, 2 * PLACES)

    def states(self, tokens: Tensor, pairs: Tensor, real: Tensor) -> Tensor:
        notes = self.embedding(tokens)
        pairs, mask = pairs.flatten(2).to(notes.dtype), key_mask(real)
        for norm, block in zip(self.norms, self.blocks, strict=True):
            notes = notes + self.dropout(block(norm(notes), pairs, mask))
        return self.norm(notes)

    def forward(self, tokens: Tensor, pairs: Tensor, real: Tensor) -> Tensor:
        return self.emit(self.states(tokens, pairs, real))


class CadenceTask(SegmenterTask):
    defaults: ClassVar[dict[str, Any]] = {
        "width": 64,
        "layers": "1lalal",
        "heads": 2,
        "dropout": 0.1,
        "feature_dropout": 0.2,
        "aux": 0.1,
        "sharpness": 1.0,
    }
    schedule = Schedule(epochs=40, rate=5e-3, patience=40)
    inputs = ("tokens", "pairs", "real")
    window_notes = cadence.WINDOW_NOTES
    find = cadence.find
    network: Cadence

    def build(self) -> nn.Module:
        return Cadence(self.config)

    def varied(self, melodies: Sequence[Melody], rng: random.Random) -> Sequence[Melody]:
        alike = defaultdict(list)
        kinds = [(str(style_of(m)), m.meters and m.meters[0][1:] or ()) for m in melodies]
        for kind, melody in zip(kinds, melodies, strict=True):
            alike[kind].append(melody)
        return [roughened(m, alike[kind], rng) for kind, m in zip(kinds, melodies, strict=True)]

    def encode(self, notes: Notes, sources: Sequence[Melody], rng: random.Random) -> Arrays:
        styles = [[style_of(melody) if rng.random() < 0.3 else np.nan] for melody in sources]
        return features.inputs(notes, np.array(styles))

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        real, is_end = batch["real"], batch["is_end"]
        states = self.network.states(batch["tokens"], batch["pairs"], real)
        odds = self.network.emit(states)[:, :, 0].float()
        losses = functional.binary_cross_entropy_with_logits(odds, is_end.float(), reduction="none")
        since = places_in_phrase(is_end)
        until = places_in_phrase(is_end.roll(1, 1).flip(1)).flip(1)
        targets = torch.stack((since, until), 2).clamp(max=PLACES - 1)
        guesses = self.network.places(states).float().view(-1, PLACES)
        counting = functional.cross_entropy(guesses, targets.view(-1), reduction="none")
        return per_note(losses + self.config["aux"] * counting.view_as(targets).mean(2), real)
