"""The section network: which bars of a song hold its main theme."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from transphrase.learning.layers import HIDDEN, BiLstm, Dropout
from transphrase.themes import sections

SIZE, REACH, PLACES = 16, 4, 17
"""Of a link's vectors; the bars compared on each side of a pair; the places and lengths told."""
PAIR_CHANNELS = 4 * sections.LIKENESSES
PAIR_HIDDEN = 8


class Guesses(NamedTuple):
    """Log-odds: by pair of bars, and by bar for its place in its section and that one's length."""

    linked: Tensor
    place: Tensor
    length: Tensor


class Links(nn.Module):
    """Links each bar to its other occurrences, and sets their number against the song's most.

    It favours two bars at one place in sections of one length, which it guesses first.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.parts = [SIZE, SIZE, 1, 1, PLACES, PLACES]
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(self.parts)))
        self.pull = nn.Parameter(torch.full((1, 1, PAIR_CHANNELS), 0.6))
        self.spread = nn.Parameter(0.5 * torch.randn(1, PAIR_HIDDEN, PAIR_CHANNELS))
        self.floor = nn.Parameter(0.5 * torch.rand(PAIR_HIDDEN, 1))
        self.gather = nn.Parameter(torch.zeros(1, 1, PAIR_HIDDEN))
        self.strictness = nn.Parameter(torch.tensor([0.5, 0.3]))
        self.out = nn.Linear(SIZE + PLACES + 8, width)

    def forward(self, bars: Tensor, pairs: Tensor, real: Tensor) -> tuple[Tensor, Guesses]:
        key, value, weight, bias, *guessed = self.project(bars).split(self.parts, 2)
        place, length = (scores.softmax(2) for scores in guessed)
        key, index = 0.4 * key, torch.arange(bars.shape[1], device=bars.device)
        bias = bias - (key * key).sum(2, keepdim=True) / 2 - 1.5
        odds = key @ key.transpose(1, 2) + bias + bias.transpose(1, 2)
        pull, spread, gather = (
            matrix.expand(bars.shape[0], -1, -1) for matrix in (self.pull, self.spread, self.gather)
        )
        likeness = pull @ pairs + 2 * gather @ (spread @ pairs - self.floor).relu()
        odds = odds + likeness.view_as(odds)
        for power, shares, least in zip(
            self.strictness, (place, length), (0.01, 0.03), strict=True
        ):
            odds = odds + power * (shares @ shares.transpose(1, 2) + least).log()
        odds = odds + HIDDEN * (1 - real[:, None] * (index != index[:, None]))
        links = odds.sigmoid()
        count = links.sum(2, keepdim=True)
        lead = (2 * count + weight + HIDDEN * (1 - real[:, :, None])).softmax(1)
        most = (lead * count).sum(1, keepdim=True).expand_as(count)
        columns = (
            (links @ value + value) / (1 + count),
            *(count / 3, torch.log1p(count), most / 3),
            *((count - most).clamp(-3, 3), (2 * (count - most) + 1).tanh()),
            (lead * real.sum(1)[:, None, None]).clamp(max=4) / 2,
            (links * (index < index[:, None])).sum(2, keepdim=True) / (count + 0.5),
            *(place, (length * torch.arange(PLACES, device=bars.device)).sum(2, keepdim=True) / 8),
        )
        return self.out(torch.cat(columns, 2)), Guesses(odds, *guessed)


class Sections(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Sequential(
            Dropout(0.1), nn.Linear(sections.BAR_FEATURES + PAIR_CHANNELS, width)
        )
        self.recurrences = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), BiLstm(width, width), nn.Linear(width, width))
            for _ in range(3)
        )
        self.links = nn.ModuleList(Links(width) for _ in range(2))
        self.dropout = Dropout(dropout)
        self.emit = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 + 2 * PLACES))

    def forward(self, bars: Tensor, pairs: Tensor, real: Tensor) -> tuple[Tensor, list[Guesses]]:
        """By bar: main theme, section's start, place in it, its length. Then the links' guesses."""
        bars = self.embedding(bars)
        bars = bars + self.dropout(self.recurrences[0](bars))
        guesses = []
        for links, recurrence in zip(self.links, list(self.recurrences)[1:], strict=True):
            gathered, guessed = links(bars, pairs, real)
            bars = bars + self.dropout(gathered)
            bars = bars + self.dropout(recurrence(bars))
            guesses.append(guessed)
        return self.emit(bars), guesses


class Committee(nn.Module):
    """The mean probability of the main theme, by bar."""

    def __init__(self, members: Iterable[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, bars: Tensor, alike: Tensor, akin: Tensor, real: Tensor) -> Tensor:
        bars, pairs = with_repeats(bars, alike, akin)
        odds = [member(bars, pairs, real)[0][:, :, 0] for member in self.members]
        return torch.stack(odds).sigmoid().mean(0)


def with_repeats(bars: Tensor, alike: Tensor, akin: Tensor) -> tuple[Tensor, Tensor]:
    """How alike the bars from two bars on are, and the bars before them, by bar and by pair."""
    alike = torch.cat((alike, akin), 1)
    size, padded = alike.shape[2], functional.pad(alike, (REACH,) * 4)
    moved = [padded[:, :, at : at + size, at : at + size] for at in range(2 * REACH)]
    behind, ahead = (sum(run[1:], run[0]) / REACH for run in (moved[:REACH], moved[REACH:]))
    best = torch.cat([m.amax(3) for m in (ahead, behind, ahead - behind, behind - ahead)], 1)
    pairs = torch.cat((alike, ahead, behind, torch.maximum(ahead, behind)), 1)
    return torch.cat((bars, best.transpose(1, 2)), 2), pairs.flatten(2)
