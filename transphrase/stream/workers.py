"""Batches of items through worker processes, with the outcomes in input order."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from transphrase.cores import set_threads
from transphrase.stream.sources import File, Item, Line, Pause
from transphrase.stream.work import Outcomes, Work

if TYPE_CHECKING:
    from transphrase.stream.journal import Journal

BATCH_BYTES = 2**20
FILE_BYTES = BATCH_BYTES // 32
"""What a file weighs in a batch, whatever its size."""
BATCH_SECONDS = 0.5

Answer = Callable[[], list[Outcomes]]
_work: Work


class WorkerError(OSError):
    """A worker process ended without an answer."""


def outcomes(
    items: Iterable[Item | Pause], work: Work, jobs: int = 1, journal: "Journal | None" = None
) -> Generator[Outcomes, None, None]:
    """The outcomes of each batch. Only a few batches are under way at once, so memory is flat."""
    pending: deque[Answer] = deque()
    with _pool(work, jobs) as submit:
        for batch, more_is_ready in _batches(items):
            # Workers are not worth starting for a single batch.
            start = submit if pending or more_is_ready else partial(_here, work)
            pending.append(journal.answer(batch, start) if journal else start(batch))
            while len(pending) > (2 * jobs if more_is_ready and jobs > 1 else 0):
                yield [outcome for of_item in pending.popleft()() for outcome in of_item]


def _batches(items: Iterable[Item | Pause]) -> Iterator[tuple[list[Item], bool]]:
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
        yield batch, size >= BATCH_BYTES
        batch, size = [], 0
    yield batch, False


def _here(work: Work, batch: list[Item]) -> Answer:
    return partial(work, batch)


@contextmanager
def _pool(work: Work, jobs: int) -> Iterator[Callable[[list[Item]], Answer]]:
    if jobs == 1:
        yield partial(_here, work)
        return
    pool = None

    def submit(batch: list[Item]) -> Answer:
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


def _start_worker(work: Work) -> None:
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


def _run(batch: list[Item]) -> list[Outcomes]:
    return _work(batch)
