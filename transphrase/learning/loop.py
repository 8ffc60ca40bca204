"""The one training loop: schedule, validation, early stopping and checkpoints.

Every random draw follows from the seed and the epoch, so a resumed run equals an unbroken one.
"""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from transphrase.errors import TransphraseError
from transphrase.files import whole_file
from transphrase.learning.optimizer import Optimizer, fast_arithmetic
from transphrase.learning.task import Schedule, Task
from transphrase.melody import Melody
from transphrase.models import Arrays, load_model, write_model

WARM_UP = 0.04
STALLED_EPOCHS = 3


@dataclass
class Progress:
    epoch: int = 0
    best_epoch: int = 0
    best_score: float = -1e30
    halvings: int = 0


def fit(
    task: Task,
    training: Sequence[Melody],
    validation: Sequence[Melody],
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
    run_key: str,
) -> Iterator[dict[str, Any]]:
    """Yield each epoch's metrics, and leave the best epoch's weights in the task.

    A checkpoint written under the same `run_key` is carried on from.
    """
    optimizer = Optimizer(task.network, task.hidden_matrices(), schedule.weight_decay)
    progress, best = _restore(checkpoint, run_key, task, optimizer)
    while progress.epoch < schedule.epochs and not _stalled(progress, schedule):
        started = time.perf_counter()
        loss = _epoch(task, training, schedule, optimizer, progress, seed)
        metrics = task.validate(validation)
        progress.epoch += 1
        score = next(iter(metrics.values()))
        if schedule.keeps_last or score >= progress.best_score:
            progress.best_score, progress.best_epoch, best = score, progress.epoch, task.weights()
        elif (progress.epoch - progress.best_epoch) % STALLED_EPOCHS == 0:
            progress.halvings += 1
        _store(checkpoint, run_key, task, optimizer, progress, best)
        yield {
            "epoch": progress.epoch,
            "loss": round(loss, 5),
            "rate": optimizer.rate,
            "validation": {name: round(value, 5) for name, value in metrics.items()},
            "best_epoch": progress.best_epoch,
            "seconds": round(time.perf_counter() - started, 2),
        }
    task.load(best)


def _stalled(progress: Progress, schedule: Schedule) -> bool:
    return progress.epoch - progress.best_epoch >= schedule.patience


def _epoch(
    task: Task,
    melodies: Sequence[Melody],
    schedule: Schedule,
    optimizer: Optimizer,
    progress: Progress,
    seed: int,
) -> float:
    rng = random.Random(f"{seed} {progress.epoch}")
    torch.manual_seed(rng.getrandbits(63))
    task.network.train()
    losses = []
    for turn in range(schedule.passes):
        batches = task.batches(melodies, schedule.batch_size, rng)
        for step, make in enumerate(batches):
            done = (
                progress.epoch + (turn + (step + 0.5) / len(batches)) / schedule.passes
            ) / schedule.epochs
            share = 0.5**progress.halvings if schedule.on_plateau else min(done / WARM_UP, 1 - done)
            optimizer.rate = schedule.rate * share
            with fast_arithmetic(task.device):
                loss = task.loss(task.tensors(make()), progress.epoch)
            task.network.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(task.network.parameters(), 1.0, foreach=True)
            optimizer.step()
            losses.append(loss.detach())
    mean = torch.stack(losses).mean()
    if not mean.isfinite():
        raise TransphraseError("training diverged; give a lower --rate")
    return float(mean)


def _store(
    path: Path,
    run_key: str,
    task: Task,
    optimizer: Optimizer,
    progress: Progress,
    best: Arrays,
) -> None:
    groups = {"now": task.weights(), "best": best} | {
        group: {name: value.cpu().numpy() for name, value in state.items()}
        for group, state in optimizer.state().items()
    }
    arrays = {f"{group}/{name}": a for group, named in groups.items() for name, a in named.items()}
    card = {"arch": "checkpoint", "run": run_key, "progress": asdict(progress)}
    with whole_file(path) as file:
        write_model(file, card, arrays, compress=False)


def _restore(path: Path, run_key: str, task: Task, optimizer: Optimizer) -> tuple[Progress, Arrays]:
    if not path.exists() or (saved := load_model(path)).card.get("run") != run_key:
        return Progress(), task.weights()
    groups: dict[str, dict[str, Any]] = {}
    for key, array in saved.arrays.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = array
    task.load(groups.pop("now"))
    best = groups.pop("best")
    state = {
        group: {name: torch.tensor(value) for name, value in named.items()}
        for group, named in groups.items()
    }
    optimizer.restore(state)
    return Progress(**saved.card["progress"]), best
