"""Cadence, the default segmenter: recurrent layers, and attention that follows repeats."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transphrase.errors import UsageError, choose
from transphrase.learning.conditions import roughened
from transphrase.learning.layers import (
    BiLstm,
    Dropout,
    TokenSum,
    attend,
    attention_scores,
    key_mask,
    split_heads,
)
from transphrase.learning.segmenter import (
    SegmenterTask,
    boundary_metrics,
    per_note,
    places_in_phrase,
)
from transphrase.learning.task import Batch, Schedule, Task
from transphrase.melody import Melody, end_flags
from transphrase.models import Arrays
from transphrase.phrases import cadence, features
from transphrase.phrases.method import STYLES, Boundaries
from transphrase.phrases.windows import Notes

HEADS, HEAD_SIZE = 2, 16
PLACES, COUNTING_WEIGHT = 16, 0.1
STYLE_SHOWN = 0.25
"""The share of examples that are told their style; the rest have to infer it."""
RESTYLED = 0.1
"""The share of batches that are phrased as another style would have them."""
_CORPUS_STYLES = {
    "meertens": "dutch",
    "chorales": "chorale",
    "europe": "european",
    "china": "chinese",
}
T = TypeVar("T")


def style_of(melody: Melody) -> float:
    """The index of a training melody's style, from its `meta`, or NaN."""
    for key in ("style", "corpus", "region"):
        name = str(melody.meta.get(key))
        if (style := _CORPUS_STYLES.get(name, name)) in STYLES:
            return STYLES.index(style)
    return np.nan


def roughened_by_style(melodies: Sequence[Melody], rng: random.Random) -> list[Melody]:
    """Each melody is joined, if at all, to others of its style and metre."""
    alike = defaultdict(list)
    kinds = [(str(style_of(m)), m.meters[0][1:] if m.meters else ()) for m in melodies]
    for kind, melody in zip(kinds, melodies, strict=True):
        alike[kind].append(melody)
    return [roughened(m, alike[kind], rng) for kind, m in zip(kinds, melodies, strict=True)]


class Neighbours(nn.Module):
    """A gated convolution over a note and the two beside it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(3 * width, 2 * width)

    def forward(self, notes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        padded = functional.pad(notes, (0, 0, 1, 1))
        return functional.glu(self.mix(torch.cat((padded[:, :-2], notes, padded[:, 2:]), 2)))


class Recurrence(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(BiLstm(width, width), nn.Linear(width, width))

    def forward(self, notes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.layers(notes)
        return states


class RepeatAttention(nn.Module):
    """Attention drawn to the places where the music around a boundary comes again."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, 3 * HEADS * HEAD_SIZE)
        self.out = nn.Linear(HEADS * HEAD_SIZE, width)
        self.pull = nn.Parameter(0.4 * torch.rand(HEADS, features.PAIR_CHANNELS))

    def forward(self, notes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        query, key, value = split_heads(self.project(notes), HEADS, HEAD_SIZE)
        scores = attention_scores(query, key, mask)
        pull = (self.pull / 32).expand(pairs.shape[0], -1, -1) @ pairs
        gathered: Tensor = self.out(attend(scores + pull.view_as(scores), value))
        return gathered


class Cadence(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = TokenSum(features.VOCABULARY.rows, width, 0.1, dropout / 2, 1.5 * dropout)
        kinds = (Neighbours, Recurrence, RepeatAttention, Recurrence, RepeatAttention, Recurrence)
        self.blocks = nn.ModuleList(kind(width) for kind in kinds)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in kinds)
        self.dropout = Dropout(dropout)
        self.norm = nn.LayerNorm(width)
        self.emit = nn.Linear(width, 1)
        self.places = nn.Linear(width, 2 * PLACES)

    def states(self, tokens: Tensor, pairs: Tensor, real: Tensor) -> Tensor:
        notes = self.embedding(tokens)
        pairs, mask = pairs.flatten(2).to(notes.dtype), key_mask(real)
        for norm, block in zip(self.norms, self.blocks, strict=True):
            notes = notes + self.dropout(block(norm(notes), pairs, mask))
        states: Tensor = self.norm(notes)
        return states

    def forward(self, tokens: Tensor, pairs: Tensor, real: Tensor) -> Tensor:
        odds: Tensor = self.emit(self.states(tokens, pairs, real))
        return odds


class CadenceTask(SegmenterTask):
    defaults: ClassVar[dict[str, Any]] = {
        "width": 80,
        "dropout": 0.1,
        "sharpness": 1.0,
        "only_style": "",
        "expert_style": "",
        "teachers_share": 0.75,
    }
    schedule = Schedule(epochs=18, rate=5e-3, patience=50, weight_decay=0.2)
    ample_melodies = 375
    """At the full rate, orthogonal steps learn a few dozen by heart within some epochs."""
    inputs = ("tokens", "pairs", "real")
    window_notes = cadence.WINDOW_NOTES
    find = cadence.find
    network: Cadence

    def build(self) -> nn.Module:
        for style in filter(None, (self.config["only_style"], self.config["expert_style"])):
            choose(dict.fromkeys(STYLES), style, "style")
        if self.config["teachers_share"] > 1:
            raise UsageError("teachers_share must be from 0 to 1")
        return Cadence(self.config["width"], self.config["dropout"])

    def hidden_matrices(self) -> list[nn.Parameter]:
        weights = self.network.blocks.parameters()
        return [matrix for matrix in weights if matrix.ndim == 2 and len(matrix) > HEADS]

    def varied(self, melodies: Sequence[Melody], rng: random.Random) -> Sequence[Melody]:
        return roughened_by_style(melodies, rng)

    def encode(self, notes: Notes, sources: Sequence[Melody], rng: random.Random) -> Arrays:
        styles = np.array([style_of(melody) for melody in sources])
        shown = [[style if rng.random() < STYLE_SHOWN else np.nan] for style in styles]
        return {**features.inputs(notes, np.array(shown)), "style": styles}

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        """Beside the boundaries, it learns each note's distance from its phrase's two ends."""
        real, is_end = batch["real"], batch["is_end"]
        specialists = [own for style in STYLES if (own := self._teachers_of(style))]
        if specialists and torch.rand(()) < RESTYLED:
            return self._restyled_loss(batch, _drawn(_drawn(specialists)))
        states = self.network.states(batch["tokens"], batch["pairs"], real)
        odds = self.network.emit(states)[:, :, 0].float()
        losses = functional.binary_cross_entropy_with_logits(
            odds, self._target(batch), reduction="none"
        )
        since = places_in_phrase(is_end)
        until = places_in_phrase(is_end.roll(1, 1).flip(1)).flip(1)
        counts = torch.stack((since, until), 2).clamp(max=PLACES - 1)
        guesses = self.network.places(states).float().view(-1, PLACES)
        counting = functional.cross_entropy(guesses, counts.view(-1), reduction="none")
        return per_note(losses + COUNTING_WEIGHT * counting.view_as(counts).mean(2), real)

    def _restyled_loss(self, batch: Batch, specialist: Task) -> Tensor:
        """Learn what a teacher of one style alone makes of any melody, when told that style.

        The labels cannot teach this: each melody shows its own style, so the style given beside it
        would be ignored.
        """
        tokens = batch["tokens"].clone()
        row = features.VOCABULARY.firsts[0] + STYLES.index(specialist.config["only_style"])
        tokens[:, :, 0] = batch["real"] * int(row)
        batch = batch | {"tokens": tokens}
        losses = functional.binary_cross_entropy_with_logits(
            self.forward(batch)[:, :, 0], _opinion(specialist, batch), reduction="none"
        )
        return per_note(losses, batch["real"])

    def _target(self, batch: Batch) -> Tensor:
        """The labels, mixed with the opinion of a teacher drawn anew for each batch.

        Melodies in the `expert_style` have that style's teachers, and the rest those of all styles.
        """
        target, style = batch["is_end"].float(), self.config["expert_style"]
        experts = self._teachers_of(style) if style else []
        has_experts = batch["style"] == (STYLES.index(style) if experts else np.nan)
        for rows, teachers in ((has_experts, experts), (~has_experts, self._teachers_of(""))):
            if teachers and rows.any():
                own = {name: batch[name][rows] for name in self.inputs}
                opinion = _opinion(_drawn(teachers), own)
                target[rows] = target[rows].lerp(opinion, self.config["teachers_share"])
        return target

    def _teachers_of(self, only_style: str) -> list[Task]:
        return [teacher for teacher in self.teachers if teacher.config["only_style"] == only_style]

    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        """The best epoch is the likeliest after calibration: F1 is too noisy to choose by."""
        found = self.boundaries(melodies)
        return {"log_likelihood": _calibration(melodies, found)[0]} | boundary_metrics(
            melodies, found
        )

    def finish(self, training: Sequence[Melody], validation: Sequence[Melody]) -> None:
        factor = _calibration(validation, self.boundaries(validation))[1]
        self.config["sharpness"] = round(self.config["sharpness"] * factor, 3)


def _drawn(choices: Sequence[T]) -> T:
    return choices[int(torch.randint(len(choices), ()))]


def _opinion(teacher: Task, batch: Batch) -> Tensor:
    with torch.no_grad():
        return torch.sigmoid(teacher.forward(batch)[:, :, 0] * teacher.config["sharpness"])


def _calibration(melodies: Sequence[Melody], found: Sequence[Boundaries]) -> tuple[float, float]:
    """The best mean log-likelihood that a factor on the log-odds gives, and that factor."""
    right = [
        np.where(end_flags(melody.phrases.ends), p, 1 - p)[:-1].clip(1e-9, 1 - 1e-9)
        for melody, (_, p) in zip(melodies, found, strict=True)
        if melody.phrases and p is not None
    ]
    # Each melody counts alike, however long.
    weights = np.concatenate([np.ones(len(p)) / max(len(p), 1) for p in right]) / len(right)
    odds = np.concatenate([np.log(p / (1 - p)) for p in right])
    factors = np.arange(0.6, 1.21, 0.02).tolist()
    return max((-float(np.logaddexp(0, -factor * odds) @ weights), factor) for factor in factors)
