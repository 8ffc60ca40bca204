"""Layers that several networks share."""

from typing import Any

import torch
from torch import Tensor, nn

from transphrase.learning.export import byte_product

HIDDEN = -1e4
"""Added to an attention score, it makes the weight exactly zero."""


class TokenSum(nn.Module):
    """The sum of a note's feature embeddings. Row 0, unknown, adds nothing.

    In training, `dropout` hides features note by note, and `hiding` for a whole window.
    """

    def __init__(
        self, rows: int, width: int, scale: float, dropout: float = 0.0, hiding: float = 0.0
    ) -> None:
        super().__init__()
        self.table = nn.Parameter(
            scale * torch.randn(rows, width) * (torch.arange(rows) > 0)[:, None]
        )
        self.dropout, self.hiding = dropout, hiding

    def forward(self, tokens: Tensor) -> Tensor:
        """On a CPU a product takes a third of the time of look-ups, and its gradient a tenth."""
        table = nn.functional.pad(self.table[1:], (0, 0, 1, 0))
        if self.training:
            kept = torch.rand(tokens.shape, device=tokens.device) >= self.dropout
            if self.hiding:
                kept &= torch.rand(tokens[:, :1].shape, device=tokens.device) >= self.hiding
            tokens, table = tokens * kept, table / ((1 - self.dropout) * (1 - self.hiding))
        chosen = tokens.new_zeros((*tokens.shape[:2], len(self.table)), dtype=torch.uint8)
        return byte_product(chosen.scatter(2, tokens.long(), 1), table)


class Dropout(nn.Module):
    """Dropout from random bytes, several times as fast on a CPU as torch's Bernoulli draws."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.cut = round(256 * rate)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.cut:
            return values
        words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)[: values.numel()]
        kept = (draws >= self.cut).view(values.shape).to(values.dtype)
        return values * kept.mul_(256 / (256 - self.cut))


class Lstm(nn.LSTM):
    """On a card, autocast would run it in float16, where small gradients round to zero."""

    def __init__(self, width_in: int, width_out: int, bidirectional: bool = False) -> None:
        super().__init__(width_in, width_out, batch_first=True, bidirectional=bidirectional)

    def forward(self, notes: Tensor, state: Any = None) -> Any:  # type: ignore[override]
        if not notes.is_cuda:
            return super().forward(notes, state)
        with torch.autocast("cuda", enabled=False):
            return super().forward(notes.float(), state)


class BiLstm(nn.Module):
    """One layer. It runs over the padding too, which depends on the window's own length alone."""

    def __init__(self, width_in: int, width_out: int) -> None:
        super().__init__()
        self.lstm = Lstm(width_in, width_out // 2, bidirectional=True)

    def forward(self, notes: Tensor) -> Tensor:
        states: Tensor = self.lstm(notes)[0]
        return states


def sinusoids(notes: int, width: int) -> Tensor:
    angles = torch.arange(notes)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack((angles.sin(), angles.cos()), dim=2).flatten(1)


def key_mask(real: Tensor) -> Tensor:
    """What to add to attention scores (windows, heads, notes, notes) to hide the padding."""
    return (~real)[:, None, None, :] * HIDDEN


def feature_surprise(scores: Tensor, tokens: Tensor, sizes: list[int]) -> Tensor:
    """Minus each token's log-probability, where `scores` lists each feature's values in turn."""
    totals = torch.stack([part.logsumexp(2) for part in scores.split(sizes, 2)], 2)
    return totals - scores.gather(2, (tokens.long() - 1).clamp(min=0))


def split_heads(projected: Tensor, heads: int, size: int) -> Tensor:
    """Queries, keys and values side by side to (3, windows, heads, notes, size)."""
    return projected.reshape(projected.shape[0], -1, 3, heads, size).permute(2, 0, 3, 1, 4)


def attention_scores(query: Tensor, key: Tensor, mask: Tensor) -> Tensor:
    scores: Tensor = (query * int(query.shape[3]) ** -0.5) @ key.transpose(2, 3)
    return scores + mask.to(scores.dtype)


def attend(scores: Tensor, value: Tensor) -> Tensor:
    """Each head's weighted values, side by side."""
    return (scores.softmax(3) @ value).transpose(1, 2).flatten(2)
