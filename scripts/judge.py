"""Training the judge of whole phrasings, which the bundled segmenter asks when it is in doubt."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from transphrase.learning.cadence import roughened_by_style
from transphrase.learning.layers import HIDDEN, TokenSum
from transphrase.learning.task import Batch, Schedule, Task
from transphrase.melody import Melody, end_flags
from transphrase.models import Arrays
from transphrase.models.runtime import Trained
from transphrase.phrases import features, phrasings
from transphrase.phrases.cadence import WINDOW_NOTES, calibrated_odds
from transphrase.phrases.windows import NoteTable, Window, batches

SOFTNESS = 1 / 60
"""A phrasing whose F1 is this much below the best one's counts e times less as right."""


class JudgeTask(Task):
    """Picks the labelled phrasing among a segmenter's likely ones, without seeing their odds."""

    defaults: ClassVar[dict[str, Any]] = {"width": 96, "dropout": 0.1}
    schedule = Schedule(epochs=1, rate=4e-3, batch_size=64, keeps_last=True)
    inputs = ("tokens",)

    def __init__(self, segmenter: Trained) -> None:
        super().__init__({})
        self.segmenter = segmenter

    def build(self) -> nn.Module:
        width = self.config["width"]
        embedding = TokenSum(phrasings.VOCABULARY.rows, width, 0.05, self.config["dropout"])
        return nn.Sequential(
            embedding, nn.GELU(), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1)
        )

    def batches(
        self, melodies: Sequence[Melody], size: int, rng: random.Random
    ) -> Sequence[Callable[[], Arrays]]:
        return self._batches(roughened_by_style(melodies, rng), size, rng)

    def _batches(
        self, melodies: Sequence[Melody], size: int, rng: random.Random
    ) -> Sequence[Callable[[], Arrays]]:
        tunes = [m for m in rng.sample(melodies, len(melodies)) if len(m) <= WINDOW_NOTES]
        table = NoteTable(tunes)
        labels = np.concatenate([end_flags(tune.phrases.ends) for tune in tunes if tune.phrases])
        whole = [Window(index, 0, len(tune)) for index, tune in enumerate(tunes)]
        groups = list(batches(whole, lambda notes: size))
        rng.shuffle(groups)

        def make(group: list[Window]) -> Arrays:
            notes = table.batch(group)
            odds = calibrated_odds(self.segmenter, features.inputs(notes, np.nan))
            found = phrasings.likely(odds, notes)
            tokens, owner = phrasings.tokens(found, notes)
            truth = (labels[table.places(group)] & notes.real)[found.tune]
            f1 = 2 * (found.is_end & truth).sum(1) / (found.is_end.sum(1) + truth.sum(1))
            counts = np.bincount(found.tune)
            real = np.arange(counts.max()) < counts[:, None]
            return {"tokens": tokens, "owner": owner, "f1": f1.astype(np.float32), "real": real}

        return [partial(make, group) for group in groups]

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        real, by_phrase = batch["real"], self.forward(batch).flatten()
        verdicts = torch.zeros_like(batch["f1"]).index_add(0, batch["owner"], by_phrase)
        verdicts, f1 = (
            torch.full(real.shape, HIDDEN).masked_scatter(real, row)
            for row in (verdicts, batch["f1"])
        )
        right = verdicts + (f1 - f1.amax(1, keepdim=True)) / SOFTNESS
        return (verdicts.logsumexp(1) - right.logsumexp(1)).mean()

    @torch.inference_mode()
    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        self.network.eval()
        made = self._batches(melodies, self.schedule.batch_size, random.Random(0))
        losses = [float(self.loss(self.tensors(make()), 0)) for make in made]
        return {"log_likelihood": -float(np.mean(losses))}
