"""TransPhrase: an ELMo-style embedding, free and intra-phrase attention heads, and a CRF.

Equation numbers are the paper's.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchcrf import CRF

from transphrase.errors import UsageError
from transphrase.learning.layers import (
    BiLstm,
    Dropout,
    TokenSum,
    attend,
    attention_scores,
    feature_surprise,
    key_mask,
    sinusoids,
)
from transphrase.learning.segmenter import per_note, phrase_numbers
from transphrase.learning.taggers import TaggerTask
from transphrase.learning.task import Batch, Schedule
from transphrase.phrases.tagger import VOCABULARY, WINDOW_NOTES

HEADS = 8
PAPER_SCHEDULE = Schedule(epochs=100, rate=1e-5, weight_decay=0, on_plateau=True, passes=25)
"""Adam at the paper's rate, with 25 transpositions in each epoch: hours, even on a GPU."""


class Elmo(nn.Module):
    """Two BiLSTM layers and their learned mix (4 to 6)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.lower, self.upper = BiLstm(width, width), BiLstm(width, width)
        self.dropout = Dropout(dropout)
        self.mix = nn.Parameter(torch.zeros(2))
        self.gamma = nn.Parameter(torch.ones(()))

    def forward(self, notes: Tensor) -> Tensor:
        lower = self.lower(notes)
        upper = self.upper(self.dropout(lower))
        shares = self.gamma * self.mix.softmax(0)
        mixed: Tensor = shares[0] * lower + shares[1] * upper
        return mixed

    def one_way(self, notes: Tensor) -> tuple[Tensor, Tensor]:
        """The upper layer's forward and backward states, neither of which saw the other side."""
        lower = self.lower(notes)
        half = lower.shape[2] // 2
        is_forward = torch.arange(2 * half, device=notes.device) < half
        return self.upper(lower * is_forward)[..., :half], self.upper(lower * ~is_forward)[
            ..., half:
        ]


class TransPhrase(nn.Module):
    positions: Tensor

    def __init__(self, width: int, elmo: bool, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.embedding = TokenSum(VOCABULARY.rows, width, 0.4)
        self.context = Elmo(width, dropout) if elmo else nn.Identity()
        self.dropout = Dropout(dropout)
        self.register_buffer("positions", sinusoids(WINDOW_NOTES, width), persistent=False)
        # Each head has matrices of the full width (10).
        self.query, self.key, self.value = (
            nn.Linear(width, HEADS * width, bias=False) for _ in range(3)
        )
        self.transform = nn.Sequential(
            nn.LayerNorm(HEADS * width),
            nn.Linear(HEADS * width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.LayerNorm(width),
        )
        self.emit = nn.Linear(width, 1)
        self.crf = CRF(2, batch_first=True)

    def attend(self, tokens: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Each note's score for ending a phrase (20), and the heads' scores before softmax."""
        notes = self.context(self.dropout(self.embedding(tokens)))
        notes = self.dropout(notes) + self.positions[: tokens.shape[1]]
        query, key, value = (
            projection(notes).unflatten(2, (HEADS, self.width)).transpose(1, 2)
            for projection in (self.query, self.key, self.value)
        )
        scores = attention_scores(query, key, key_mask(real))
        return self.emit(self.transform(attend(scores, value))), scores

    def forward(self, tokens: Tensor, real: Tensor) -> Tensor:
        return _emissions(self.attend(tokens, real)[0])


def _emissions(odds: Tensor) -> Tensor:
    return torch.cat((torch.zeros_like(odds), odds), dim=2)


def same_phrase(is_end: Tensor, real: Tensor) -> Tensor:
    """For each two notes, whether one phrase holds both."""
    phrase = phrase_numbers(is_end)
    return (phrase[:, :, None] == phrase[:, None]) & real[:, None] & real[:, :, None]


class TransPhraseTask(TaggerTask):
    defaults: ClassVar[dict[str, Any]] = {
        "width": 128,
        "elmo": True,
        "intra_heads": 4,
        "pretrain_epochs": 0,
        "dropout": 0.1,
    }
    schedule = Schedule(epochs=30, rate=3e-3)
    network: TransPhrase

    def build(self) -> nn.Module:
        config = self.config
        if not 0 <= config["intra_heads"] <= HEADS:
            raise UsageError(f"intra_heads must be from 0 to {HEADS}")
        if config["pretrain_epochs"] and not config["elmo"]:
            raise UsageError("pretrain_epochs needs elmo=true")
        network = TransPhrase(config["width"], config["elmo"], config["dropout"])
        if config["pretrain_epochs"]:
            network.add_module("predict", nn.Linear(config["width"] // 2, VOCABULARY.rows))
        return network

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        if epoch < self.config["pretrain_epochs"]:
            return self._language_loss(batch["tokens"], batch["real"])
        real, is_end = batch["real"], batch["is_end"]
        odds, scores = self.network.attend(batch["tokens"], real)
        labelling = functional.binary_cross_entropy_with_logits(
            odds[:, :, 0].float(), is_end.float(), reduction="none"
        )
        loss = per_note(labelling, real) + self.crf_loss(_emissions(odds), is_end.long(), real)
        if heads := self.config["intra_heads"]:
            together = same_phrase(is_end, real)
            size = together.sum(2).clamp(min=1)
            attention = scores[:, :heads].float().log_softmax(3).mean(1)
            divergence = -(attention * together).sum(2) / size - size.log()  # (13, 14)
            loss = loss + per_note(divergence, real)
        return loss

    def _language_loss(self, tokens: Tensor, real: Tensor) -> Tensor:
        """Predict each note's five tokens from the notes before it, and from those after."""
        assert isinstance(self.network.context, Elmo)
        ahead, back = self.network.context.one_way(self.network.embedding(tokens))
        states = torch.cat((ahead[:, :-1], back[:, 1:]))
        targets = torch.cat((tokens[:, 1:], tokens[:, :-1]))
        scores = self.network.get_submodule("predict")(states).float()[:, :, 1:]
        surprise = feature_surprise(scores, targets, VOCABULARY.sizes.tolist())
        return per_note(surprise.mean(2), real[:, 1:].repeat(2, 1))
