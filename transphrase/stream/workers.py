"""Batches of items through worker processes, with the outcomes in input order."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING

from transphrase.stream.pool import Answer, Pool
from transphrase.stream.sources import File, Item, Line, Pause
from transphrase.stream.work import Outcomes, Work

if TYPE_CHECKING:
    from transphrase.stream.journal import Journal

BATCH_BYTES = 2**20
FILE_BYTES = BATCH_BYTES // 32
"""What a file weighs in a batch, whatever its size."""
BATCH_SECONDS = 0.5

_WORTH_SHARING = BATCH_BYTES // 10


def outcomes(
    items: Iterable[Item | Pause], work: Work, jobs: int = 1, journal: "Journal | None" = None
) -> Generator[Outcomes, None, None]:
    """The outcomes of each batch. Only a few batches are under way at once, so memory is flat."""
    pending: deque[Answer] = deque()
    started = False
    with Pool(work, jobs) as pool:
        for batch, size in _batches(items):
            more_is_ready = size >= BATCH_BYTES
            # A little work, or one long melody, is done here on threads. A last batch is shared
            # out, so that no core stands idle.
            is_worth_it = size >= _WORTH_SHARING and len(batch) > 1
            start = (
                pool.submit if pending or is_worth_it or (more_is_ready and started) else pool.here
            )
            started = True
            parts = jobs if is_worth_it and not more_is_ready else 1
            for part in range(parts):
                share = batch[len(batch) * part // parts : len(batch) * (part + 1) // parts]
                pending.append(journal.answer(share, start) if journal else start(share))
            while len(pending) > (2 * jobs if more_is_ready and jobs > 1 else 0):
                yield [outcome for of_item in pending.popleft()() for outcome in of_item]


def _batches(items: Iterable[Item | Pause]) -> Iterator[tuple[list[Item], int]]:
    batch: list[Item] = []
    size, deadline = 0, 0.0
    for item in items:
        if not isinstance(item, Pause):
            deadline = deadline if batch else time.monotonic() + BATCH_SECONDS
            batch.append(item)
            size += len(item.data) if isinstance(item, Line) else FILE_BYTES
            is_stream = isinstance(item, File) and isinstance(item.content, bytes)
            if size < BATCH_BYTES and not is_stream and time.monotonic() < deadline:
                continue
        yield batch, size
        batch, size = [], 0
    yield batch, size
