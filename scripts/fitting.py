"""Train, or load, a network that only the scripts train, and so needs no full card."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch

from transphrase.files import whole_file
from transphrase.learning import loop
from transphrase.learning.export import to_onnx
from transphrase.learning.task import Task
from transphrase.melody import Melody
from transphrase.models import load_model, write_model

T = TypeVar("T", bound=Task)


def fitted(
    make: Callable[[], T],
    path: Path,
    training: Sequence[Melody],
    validation: Sequence[Melody],
    seed: int,
    exported: bool = False,
) -> T:
    torch.manual_seed(seed)
    task = make()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        checkpoint = path.with_suffix(".checkpoint")
        for metrics in loop.fit(
            task, training, validation, task.schedule, seed, checkpoint, path.stem
        ):
            print(path.stem, metrics, flush=True)
        network = None
        if exported:
            example = task.batches(training[:8], 8, random.Random(0))[0]()
            network = to_onnx(task.network, task.inputs, example)
        with whole_file(path) as file:
            card = {"arch": type(task).__name__, "config": task.config}
            write_model(file, card, task.weights(), network)
        checkpoint.unlink()
    task.load(load_model(path).arrays)
    return task
