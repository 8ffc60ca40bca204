"""What the training of all segmenters shares: windows, labels and validation."""

import random
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

import numpy as np
from torch import Tensor

from transphrase.evaluation.phrases import phrase_row, phrase_summary
from transphrase.learning.task import Task
from transphrase.melody import Melody, end_flags, phrase_ends
from transphrase.models import Arrays
from transphrase.phrases.method import Boundaries, Learned, Taste
from transphrase.phrases.windows import Notes, NoteTable, Window, batches

TYPICAL_NOTES = 64
"""A batch of longer windows holds fewer of them, so that every step sees about as many notes."""


class SegmenterTask(Task):
    window_notes: ClassVar[int]
    find: ClassVar[Learned]

    @abstractmethod
    def encode(self, notes: Notes, sources: Sequence[Melody], rng: random.Random) -> Arrays:
        """The network's inputs for a training batch, whose windows come from `sources`."""

    def varied(self, melodies: Sequence[Melody], rng: random.Random) -> Sequence[Melody]:
        """The melodies as this pass sees them."""
        return melodies

    def batches(
        self, melodies: Sequence[Melody], size: int, rng: random.Random
    ) -> Sequence[Callable[[], Arrays]]:
        melodies = self.varied(melodies, rng)
        table = NoteTable(melodies)
        flags = [
            end_flags(m.phrases.ends) if m.phrases else np.zeros(len(m), bool) for m in melodies
        ]
        is_end = np.concatenate(flags)
        windows = [w for at, m in enumerate(melodies) for w in self._windows(at, len(m), rng)]
        rng.shuffle(windows)
        groups = list(batches(windows, lambda notes: size * TYPICAL_NOTES // max(notes, 48)))
        rng.shuffle(groups)

        def make(group: list[Window]) -> Arrays:
            notes = table.batch(group)
            inputs = self.encode(notes, [melodies[window.melody] for window in group], rng)
            return {
                **inputs,
                "real": notes.real,
                "is_end": is_end[table.places(group)] & notes.real,
            }

        return [partial(make, group) for group in groups]

    def _windows(self, melody: int, notes: int, rng: random.Random) -> list[Window]:
        """Random windows over a third of a long melody, so that a few cannot swamp a pass."""
        size = min(notes, self.window_notes)
        draws = [
            rng.randint(-size // 3, notes - size * 2 // 3) for _ in range(-(-notes // (3 * size)))
        ]
        starts = [min(max(draw, 0), notes - size) for draw in draws]
        return [Window(melody, start, start + size) for start in starts]

    def boundaries(self, melodies: Sequence[Melody]) -> list[Boundaries]:
        return type(self).find(melodies, self.trained(), Taste())

    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        return boundary_metrics(melodies, self.boundaries(melodies))


def boundary_metrics(melodies: Sequence[Melody], found: Sequence[Boundaries]) -> dict[str, float]:
    summary = phrase_summary(
        [
            phrase_row(melody.phrases.ends, phrase_ends(guess.is_end))
            for melody, guess in zip(melodies, found, strict=True)
            if melody.phrases
        ]
    )
    return {"f1": summary["f1"], "interior_f1": summary["interior"]["f1"] or 0.0}


def per_note(losses: Tensor, real: Tensor) -> Tensor:
    """The mean of a loss over the notes that are not padding."""
    return (losses * real).sum() / real.sum().clamp(min=1)


def phrase_numbers(is_end: Tensor) -> Tensor:
    """Which phrase of its window each note is in."""
    return is_end.cumsum(1) - is_end.long()


def places_in_phrase(is_end: Tensor) -> Tensor:
    """How many notes of its phrase come before each note."""
    index = is_end.new_ones(is_end.shape).cumsum(1) - 1
    starts = is_end.roll(1, 1) * index
    return index - starts.cummax(1).values
