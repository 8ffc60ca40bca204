"""Training the section network on songs with marked themes."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transphrase.learning.section_network import PLACES, Committee, Sections, with_repeats
from transphrase.learning.segmenter import per_note
from transphrase.learning.task import Batch, Schedule, Task
from transphrase.melody import Ints, Melody
from transphrase.models import Arrays
from transphrase.themes import sections

REARRANGED, MISBARRED = 0.85, 0.1


class Section(NamedTuple):
    theme: int
    """The rank of the theme that it states, from 1, or 0 for none."""
    cells: Ints


class SectionsTask(Task):
    """Its melodies are songs, as `sections.grid` has it, with every repeated section a theme."""

    defaults: ClassVar[dict[str, Any]] = {"width": 48, "dropout": 0.15}
    schedule = Schedule(epochs=28, rate=8e-3, batch_size=12, weight_decay=0.1, keeps_last=True)
    """The held-out songs are few, and have yet to score the network, so they choose no epoch."""
    inputs = ("bars", "alike", "akin", "real")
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
        bars, pairs = with_repeats(batch["bars"], batch["alike"], batch["akin"])
        # Products this small are quicker in 32 bits.
        with torch.autocast(self.device.type, enabled=False):
            guesses, links = self.network.members[0](bars, pairs, batch["real"])
        theme, place, length, is_main = batch["labels"].unbind(2)
        binary = partial(functional.binary_cross_entropy_with_logits, reduction="none")
        losses = binary(guesses[:, :, 0], is_main.float())
        losses = losses + 2 * binary(guesses[:, :, 1], (place == 0).float())
        for both in (guesses[:, :, 2:].chunk(2, 2), *(guessed[1:] for guessed in links)):
            for scores, told in zip(both, (place, length), strict=True):
                losses = losses + 0.2 * functional.cross_entropy(
                    scores.flatten(0, 1), told.clamp(max=PLACES - 1).flatten(), reduction="none"
                ).view_as(told)
        same = (theme[:, None] == theme[:, :, None]) & (place[:, None] == place[:, :, None])
        same &= (theme > 0)[:, None] & ~torch.eye(
            same.shape[1], dtype=torch.bool, device=same.device
        )
        for guessed in links:
            losses = losses + 0.1 * binary(guessed.linked, same.float()).sum(2)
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
