"""The speed to beat: the paper's network in eager torch, batched by length, with pytorch-crf."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from transphrase.learning.architectures import in_torch
from transphrase.melody import Melody
from transphrase.models import bundled, load_model
from transphrase.phrases import tagger
from transphrase.phrases.windows import NoteTable, Window, batches

BATCH = 32


def prepared(melodies: Sequence[Melody]) -> Callable[[], None]:
    """The network and the decoding alone: loading and features are done before the clock starts."""
    task, table = in_torch(load_model(bundled("transphrase"))), NoteTable(melodies)
    windows = [Window(at, 0, min(len(m), tagger.WINDOW_NOTES)) for at, m in enumerate(melodies)]
    inputs = [
        task.tensors(tagger.inputs(table.batch(group)))
        for group in batches(windows, lambda _: BATCH)
    ]
    decode: Any = task.network.get_submodule("crf").decode

    def run() -> None:
        with torch.inference_mode():
            for batch in inputs:
                decode(task.forward(batch), batch["real"])

    return run
