"""Train, or load, a network that only the scripts use and so needs no card."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch

from transphrase.files import whole_file
from transphrase.learning import loop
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
        with whole_file(path) as file:
            write_model(file, {"arch": type(task).__name__}, task.weights())
        checkpoint.unlink()
    task.load(load_model(path).arrays)
    return task
