"""The section network: which bars of a song hold its main theme, learned from marked themes."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transphrase.learning.layers import HIDDEN, BiLstm, Dropout
from transphrase.learning.segmenter import per_note
from transphrase.learning.task import Batch, Schedule, Task
from transphrase.melody import Ints, Melody
from transphrase.models import Arrays
from transphrase.themes import sections

SIZE, REACH, PLACES = 16, 4, 17
"""Of a link's vectors; the bars compared on each side of a pair; the places and lengths told."""
PAIR_CHANNELS = 4 * sections.LIKENESSES
REARRANGED, MISBARRED = 0.85, 0.1


class Links(nn.Module):
    """Links each bar to its other occurrences, and sets their number against the song's most."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * SIZE + 2))
        self.pull = nn.Parameter(torch.full((1, 1, PAIR_CHANNELS), 0.6))
        self.out = nn.Linear(SIZE + 7, width)

    def forward(self, bars: Tensor, pairs: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        key, value, weight, bias = self.project(bars).split([SIZE, SIZE, 1, 1], 2)
        key, index = 0.4 * key, torch.arange(bars.shape[1], device=bars.device)
        bias = bias - (key * key).sum(2, keepdim=True) / 2 - 2
        odds = key @ key.transpose(1, 2) + bias + bias.transpose(1, 2)
        odds = odds + 2 * (self.pull.expand(bars.shape[0], -1, -1) @ pairs).view_as(odds)
        odds = odds + (HIDDEN * (1 - real[:, None] * (index != index[:, None]))).to(odds.dtype)
        links = odds.sigmoid()
        count = links.sum(2, keepdim=True).float()
        lead = (2 * count + weight + HIDDEN * (1 - real[:, :, None])).softmax(1)
        most = (lead * count).sum(1, keepdim=True).expand_as(count)
        columns = (
            (links @ value + value) / (1 + count),
            *(count / 3, torch.log1p(count), most / 3),
            *((count - most).clamp(-3, 3), (2 * (count - most) + 1).tanh()),
            (lead * real.sum(1)[:, None, None]).clamp(max=4) / 2,
            (links * (index < index[:, None])).sum(2, keepdim=True) / (count + 0.5),
        )
        return self.out(torch.cat(columns, 2)), odds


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

    def forward(self, bars: Tensor, pairs: Tensor, real: Tensor) -> tuple[Tensor, list[Tensor]]:
        """By bar: main theme, section's start, place in it, its length. Then the links."""
        bars = self.embedding(bars)
        bars = bars + self.dropout(self.recurrences[0](bars))
        odds = []
        for links, recurrence in zip(self.links, list(self.recurrences)[1:], strict=True):
            gathered, linked = links(bars, pairs, real)
            bars = bars + self.dropout(gathered)
            bars = bars + self.dropout(recurrence(bars))
            odds.append(linked)
        return self.emit(bars).float(), odds


class Committee(nn.Module):
    """The mean probability of the main theme, by bar."""

    def __init__(self, members: Iterable[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, bars: Tensor, alike: Tensor, real: Tensor) -> Tensor:
        bars, pairs = _with_repeats(bars, alike)
        odds = [member(bars, pairs, real)[0][:, :, 0] for member in self.members]
        return torch.stack(odds).sigmoid().mean(0)


def _with_repeats(bars: Tensor, alike: Tensor) -> tuple[Tensor, Tensor]:
    """How alike the bars from two bars on are, and the bars before them, by bar and by pair."""
    size, padded = alike.shape[2], functional.pad(alike, (REACH,) * 4)
    moved = [padded[:, :, at : at + size, at : at + size] for at in range(2 * REACH)]
    behind, ahead = (sum(run[1:], run[0]) / REACH for run in (moved[:REACH], moved[REACH:]))
    best = torch.cat([m.amax(3) for m in (ahead, behind, ahead - behind, behind - ahead)], 1)
    pairs = torch.cat((alike, ahead, behind, torch.maximum(ahead, behind)), 1)
    return torch.cat((bars, best.transpose(1, 2)), 2), pairs.flatten(2)


class Section(NamedTuple):
    theme: int
    """The rank of the theme that it states, from 1, or 0 for none."""
    cells: Ints


class SectionsTask(Task):
    """Its melodies are songs, as `sections.grid` has it, with every repeated section a theme."""

    defaults: ClassVar[dict[str, Any]] = {"width": 48, "dropout": 0.15}
    schedule = Schedule(epochs=28, rate=8e-3, batch_size=12, patience=28, weight_decay=0.1)
    inputs = ("bars", "alike", "real")
    network: Committee

    def build(self) -> nn.Module:
        return Committee([Sections(self.config["width"], self.config["dropout"])])

    def batches(
        self, melodies: Sequence[Melody], size: int, rng: random.Random
    ) -> Sequence[Callable[[], Arrays]]:
        forms = [_varied(melody, rng) for melody in melodies]
        forms.sort(key=lambda form: sum(len(section.cells) for section in form))
        groups = [forms[start : start + size] for start in range(0, len(forms), size)]
        rng.shuffle(groups)
        return [partial(_batch, group) for group in groups]

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        bars, pairs = _with_repeats(batch["bars"], batch["alike"])
        guesses, links = self.network.members[0](bars, pairs, batch["real"])
        theme, place, length, is_main = batch["labels"].unbind(2)
        binary = partial(functional.binary_cross_entropy_with_logits, reduction="none")
        losses = binary(guesses[:, :, 0], is_main.float())
        losses = losses + 2 * binary(guesses[:, :, 1], (place == 0).float())
        for scores, told in zip(guesses[:, :, 2:].chunk(2, 2), (place, length), strict=True):
            losses = losses + 0.2 * functional.cross_entropy(
                scores.transpose(1, 2), told.clamp(max=PLACES - 1), reduction="none"
            )
        same = (theme[:, None] == theme[:, :, None]) & (place[:, None] == place[:, :, None])
        same &= (theme > 0)[:, None] & ~torch.eye(
            same.shape[1], dtype=torch.bool, device=same.device
        )
        for odds in links:
            losses = losses + 0.1 * binary(odds.float(), same.float()).sum(2)
        return per_note(losses, batch["real"])

    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        run, fits = self.trained().run, []
        for melody in melodies:
            batch = _batch([_form(melody)])
            fits.append(np.log(abs(run(batch) + batch["labels"][:, :, 3] - 1) + 1e-6).mean())
        return {"log_likelihood": float(np.mean(fits))}


def _form(melody: Melody) -> list[Section]:
    """Each occurrence of a theme in whole bars, and what lies between."""
    song = sections.grid(melody)
    assert song
    assert melody.themes
    owner, cuts = np.zeros(len(song.cells), np.int64), {0, len(song.cells)}
    for rank, theme in enumerate(melody.themes.ranked, 1):
        for start, stop in theme.spans:
            low, high = int(song.bar[start]), int(song.bar[stop - 1]) + 1
            owner[low:high] = rank
            cuts |= {low, high}
    return [Section(int(owner[low]), song.cells[low:high]) for low, high in pairwise(sorted(cuts))]


def _varied(melody: Melody, rng: random.Random) -> list[Section]:
    """With sections dropped or repeated, so that the network has to count them."""
    form = _form(melody)
    if rng.random() < MISBARRED and melody.bars is not None:
        moved = replace(
            melody, bars=melody.bars - rng.choice((0.25, 0.5, 0.5)) * np.diff(melody.bars).min()
        )
        form = _form(moved) if sections.grid(moved) else form
    changed = list(form)
    for _ in range(rng.randint(1, 3) if rng.random() < REARRANGED else 0):
        start = rng.randrange(len(changed))
        stop = min(start + rng.randint(1, 3), len(changed))
        if rng.random() < 0.5 and len(changed) > 6:
            del changed[start:stop]
        else:
            at = rng.choice((stop, rng.randint(0, len(changed))))
            changed[at:at] = changed[start:stop]
    return changed if any(section.theme for section in changed) else form


def _example(form: Sequence[Section]) -> Arrays:
    """The main theme has the most occurrences, then the most bars, then comes first."""
    counts = Counter(theme for theme, _ in form if theme)
    bars = {theme: sum(len(cells) for own, cells in form if own == theme) for theme in counts}
    main = max(counts, key=lambda theme: (counts[theme], bars[theme]), default=-1)
    labels = [
        (theme, place, len(cells), theme == main)
        for theme, cells in form
        for place in range(len(cells))
    ]
    return {
        **sections.inputs(np.concatenate([section.cells for section in form])),
        "labels": np.array(labels),
        "real": np.ones(len(labels), np.float32),
    }


def _batch(forms: Sequence[Sequence[Section]]) -> Arrays:
    examples, batch = [_example(form) for form in forms], {}
    for name, first in examples[0].items():
        shape = np.max([example[name].shape for example in examples], axis=0)
        batch[name] = np.zeros((len(examples), *shape), first.dtype)
        for padded, example in zip(batch[name], examples, strict=True):
            padded[tuple(map(slice, example[name].shape))] = example[name]
    return batch
