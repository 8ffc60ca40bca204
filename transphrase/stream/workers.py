"""Batches of items through worker processes, with the outcomes in input order."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from transphrase.cores import set_threads
from transphrase.stream.sources import File, Item, Line, Pause
from transphrase.stream.work import Outcomes, Work

if TYPE_CHECKING:
    from transphrase.stream.journal import Journal

BATCH_BYTES = 2**20
FILE_BYTES = BATCH_BYTES // 32
"""What a file weighs in a batch, whatever its size."""
BATCH_SECONDS = 0.5

_WORTH_SHARING = BATCH_BYTES // 10
_LOT = 16
Answer = Callable[[], list[Any]]
Job = Callable[[Any], list[Any]]
_work: Job


class WorkerError(OSError):
    """A worker process ended without an answer."""


def outcomes(
    items: Iterable[Item | Pause], work: Work, jobs: int = 1, journal: "Journal | None" = None
) -> Generator[Outcomes, None, None]:
    """The outcomes of each batch. Only a few batches are under way at once, so memory is flat."""
    pending: deque[Answer] = deque()
    with _pool(work, jobs) as submit:
        for batch, size in _batches(items):
            more_is_ready = size >= BATCH_BYTES
            # A little work is done here, since workers would cost more than they save. A last
            # batch is shared out, so that no core stands idle.
            start = submit if pending or size >= _WORTH_SHARING else partial(_here, work)
            parts = jobs if _WORTH_SHARING <= size < BATCH_BYTES else 1
            for part in range(parts):
                share = batch[len(batch) * part // parts : len(batch) * (part + 1) // parts]
                pending.append(journal.answer(share, start) if journal else start(share))
            while len(pending) > (2 * jobs if more_is_ready and jobs > 1 else 0):
                yield [outcome for of_item in pending.popleft()() for outcome in of_item]


def process_map(function: Callable[[Any], Any], values: Sequence[Any], jobs: int) -> list[Any]:
    """`map` on the same workers, for values that are all at hand."""
    lots = [values[start : start + _LOT] for start in range(0, len(values), _LOT)]
    with _pool(
        lambda lot: [function(value) for value in lot], jobs if len(lots) > 1 else 1
    ) as submit:
        return [result for answer in [submit(lot) for lot in lots] for result in answer()]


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


def _here(work: Job, batch: Any) -> Answer:
    return partial(work, batch)


@contextmanager
def _pool(work: Job, jobs: int) -> Iterator[Callable[[Any], Answer]]:
    if jobs == 1:
        yield partial(_here, work)
        return
    pool = None

    def submit(batch: Any) -> Answer:
        nonlocal pool
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        context = multiprocessing.get_context("fork")
        pool = pool or ProcessPoolExecutor(jobs, context, _start_worker, (work,))
        return pool.submit(_run, batch).result

    try:
        yield submit
    except BaseException as error:
        if pool is None:
            raise
        import multiprocessing
        from concurrent.futures import BrokenExecutor

        for child in multiprocessing.active_children():
            child.kill()
        if isinstance(error, BrokenExecutor):
            raise WorkerError("a worker was killed; if memory ran out, give fewer --jobs") from None
        raise
    if pool:
        pool.shutdown()


def _start_worker(work: Job) -> None:
    import multiprocessing
    import threading

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    set_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(batch: Any) -> list[Any]:
    return _work(batch)
