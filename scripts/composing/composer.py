"""The network that writes tunes, forwards or from the last note back."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scripts.composing.spelling import (
    CHOICES,
    TUNE_END,
    VOCABULARY,
    Heading,
    context,
    spelled,
    written,
)
from transphrase.learning.layers import Dropout, TokenSum, split_heads
from transphrase.learning.segmenter import per_note
from transphrase.learning.task import Batch, Schedule, Task
from transphrase.learning.variants import varied
from transphrase.melody import Ints, Melody
from transphrase.models import Arrays
from transphrase.phrases.cadence import WINDOW_NOTES
from transphrase.phrases.windows import Window, batches, padded_length

HEADS, HEAD_SIZE = 4, 16
VARIED_SHARE = 0.55
TEMPERATURE = 0.95
Memory = dict[str, Tensor]
"""What a composer keeps of the notes so far, with a row for each tune."""


class Composer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = TokenSum(VOCABULARY.rows, width, 0.1, 0.05, 0.03)
        self.recurrent = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.project = nn.Linear(width, 3 * HEADS * HEAD_SIZE)
        self.out = nn.Linear(HEADS * HEAD_SIZE, width)
        self.last = nn.Linear(width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(4))
        self.dropout = Dropout(dropout)
        self.choosers = nn.ModuleList(nn.Linear(width, size) for size in CHOICES)
        self.chosen = nn.ModuleList(nn.Embedding(size, width) for size in CHOICES)

    def _recur(self, layer: int, notes: Tensor, memory: Memory) -> Tensor:
        past = memory.get(name := f"state {layer}")
        state = None if past is None else past.transpose(0, 1).contiguous().split(1)
        states, state = self.recurrent[layer](self.norms[layer](notes), state)
        memory[name] = torch.cat(state).transpose(0, 1)
        return notes.add(self.dropout(states))

    def _recall(self, notes: Tensor, memory: Memory) -> Tensor:
        query, *seen = split_heads(self.project(self.norms[2](notes)), HEADS, HEAD_SIZE)
        for name, new in zip(("keys", "values"), seen, strict=True):
            memory[name] = torch.cat((memory[name], new), 2) if name in memory else new
        gathered = functional.scaled_dot_product_attention(
            query, memory["keys"], memory["values"], is_causal=notes.shape[1] > 1
        )
        return notes.add(self.dropout(self.out(gathered.transpose(1, 2).flatten(2))))

    def states(self, tokens: Tensor, memory: Memory) -> Tensor:
        """Of whole tunes with an empty `memory`, or of one more note each."""
        notes = self._recur(0, self.embedding(tokens), memory)
        notes = self._recur(1, self._recall(notes, memory), memory)
        states: Tensor = self.last(self.norms[3](notes))
        return states

    def forward(self, tokens: Tensor, notes: Tensor) -> Tensor:
        """Minus the log-probability of each note."""
        states, surprises = self.states(tokens, {}), []
        for choose, chosen, made in zip(self.choosers, self.chosen, notes.unbind(2), strict=True):
            scores = choose(functional.gelu(states)).float().log_softmax(2)
            surprises.append(-scores.gather(2, made[:, :, None]))
            states = states + chosen(made)
        return torch.cat(surprises, 2).sum(2)

    def next_notes(self, tokens: Tensor, memory: Memory) -> Tensor:
        states, made = self.states(tokens, memory)[:, 0], []
        for choose, chosen in zip(self.choosers, self.chosen, strict=True):
            shares = (choose(functional.gelu(states)).float() / TEMPERATURE).softmax(1)
            made.append(torch.multinomial(shares, 1)[:, 0])
            states = states + chosen(made[-1])
        return torch.stack(made, 1)


def batch_of(tunes: Sequence[tuple[Heading, Ints]]) -> Arrays:
    sizes = np.array([len(notes) for _, notes in tunes])
    real = np.arange(padded_length(sizes.max())) < sizes[:, None]
    notes = np.zeros((*real.shape, len(CHOICES)), np.int64)
    notes[real] = np.concatenate([notes for _, notes in tunes])
    tokens = context([heading for heading, _ in tunes], notes)
    return {"tokens": tokens, "notes": notes, "real": real}


class ComposerTask(Task):
    defaults: ClassVar[dict[str, Any]] = {"width": 128, "dropout": 0.12, "backwards": False}
    schedule = Schedule(epochs=28, rate=5e-3, weight_decay=0.2, keeps_last=True)
    inputs = ("tokens", "notes")
    network: Composer

    def build(self) -> nn.Module:
        return Composer(self.config["width"], self.config["dropout"])

    def hidden_matrices(self) -> list[nn.Parameter]:
        own = self.network
        layers = own.recurrent, own.project, own.out, own.last
        return [matrix for layer in layers for matrix in layer.parameters() if matrix.ndim == 2]

    def batches(
        self, melodies: Sequence[Melody], size: int, rng: random.Random
    ) -> Sequence[Callable[[], Arrays]]:
        """A variant is marked as one, so that invented tunes need not have its flaws."""
        tunes = []
        for melody in rng.sample(melodies, len(melodies)):
            is_variant = rng.random() < VARIED_SHARE
            shown = varied(melody, rng) if is_variant else melody
            tunes.append(spelled(shown, self.config["backwards"], is_variant))
        whole = [Window(index, 0, len(notes)) for index, (_, notes) in enumerate(tunes)]
        groups = list(batches(whole, lambda notes: size * 56 // max(notes, 48)))
        rng.shuffle(groups)
        return [partial(batch_of, [tunes[window.melody] for window in group]) for group in groups]

    def loss(self, batch: Batch, epoch: int) -> Tensor:
        return per_note(self.forward(batch), batch["real"])

    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        batch = batch_of([spelled(melody, self.config["backwards"]) for melody in melodies])
        return {"log_likelihood": -float(self.trained().run(batch)[batch["real"]].mean())}

    @torch.inference_mode()
    def invent(self, models: Sequence[Melody]) -> list[Melody]:
        """A new tune in the style and metre of each of these, unless it runs on too long."""
        self.network.eval()
        backwards = self.config["backwards"]
        headings = np.array([spelled(melody, backwards)[0] for melody in models], float)
        notes = np.zeros((len(models), WINDOW_NOTES, len(CHOICES)), np.int64)
        unfinished, tunes = np.arange(len(models)), []
        memory: Memory = {}
        for size in range(1, WINDOW_NOTES + 1):
            tokens = context(headings[unfinished], notes[unfinished, :size], newest=1)
            made = self.network.next_notes(torch.from_numpy(tokens), memory).numpy()
            notes[unfinished, size - 1] = made
            goes_on = made[:, 0] != TUNE_END
            tunes += [
                written(models[row], Heading(*headings[row]), notes[row, :size], backwards)
                for row in unfinished[~goes_on]
            ]
            if not len(unfinished := unfinished[goes_on]):
                break
            memory = {name: kept[torch.from_numpy(goes_on)] for name, kept in memory.items()}
        return tunes
