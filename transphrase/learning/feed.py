"""A pass's batches, as tensors. For a card they are made by other processes, to keep it busy."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from transphrase.cores import usable_cores
from transphrase.learning.task import Batch, Task, numpy_rng
from transphrase.melody import Ints, Melody
from transphrase.models import Arrays

LOT_BATCHES = 64
"""A worker varies melodies for about this many batches at once, to fill those of each length."""
BATCH_PER_WORKER = 24
"""The melodies that one core prepares while a card takes a step."""


def feed(
    task: Task, melodies: Sequence[Melody], size: int, rng: random.Random, workers: int
) -> Iterator[tuple[float, Batch]]:
    """Each batch, after the share of the pass that is done at its middle."""
    if not workers:
        yield from ((done, task.tensors(made)) for done, made in _made(task, melodies, size, rng))
        return
    loader = DataLoader(
        _Lots(task, melodies, size, numpy_rng(rng).permutation(len(melodies)), rng.random()),
        batch_size=None,
        num_workers=workers,
        pin_memory=task.device.type == "cuda",
        prefetch_factor=4,
        multiprocessing_context="fork",
    )
    for done, batch in loader:
        yield done, {name: rows.to(task.device, non_blocking=True) for name, rows in batch.items()}


def workers_for(task: Task, melodies: int, size: int) -> int:
    """On a CPU the cores are better spent on the network."""
    if task.device.type == "cpu":
        return 0
    return min(usable_cores() - 1, -(-size // BATCH_PER_WORKER), melodies // (LOT_BATCHES * size))


def _made(
    task: Task, melodies: Sequence[Melody], size: int, rng: random.Random
) -> Iterator[tuple[float, Arrays]]:
    batches = task.batches(melodies, size, rng)
    return (((step + 0.5) / len(batches), make()) for step, make in enumerate(batches))


@dataclass
class _Lots(IterableDataset[tuple[float, Arrays]]):
    task: Task
    melodies: Sequence[Melody]
    size: int
    order: Ints
    seed: float

    def __iter__(self) -> Iterator[tuple[float, Arrays]]:
        worker = get_worker_info()
        assert worker
        own = self.order[worker.id :: worker.num_workers]
        rng = random.Random(f"{self.seed} {worker.id}")
        lots = max(len(own) // (LOT_BATCHES * self.size), 1)
        for lot in range(lots):
            melodies = [self.melodies[index] for index in own[lot::lots].tolist()]
            for done, arrays in _made(self.task, melodies, self.size, rng):
                yield (lot + done) / lots, arrays
