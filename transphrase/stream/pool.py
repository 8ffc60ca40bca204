"""Forked workers, each on a pipe of its own.

The standard pools share one pipe, and wait for ever when a worker is killed in mid-answer.
"""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from transphrase.cores import set_threads

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = Callable[[Any], list[Any]]
Answer = Callable[[], list[Any]]
_STOPPING = {signal.SIGINT, signal.SIGTERM}
_LOT = 16


class WorkerError(OSError):
    """A worker process ended without an answer."""


class Pool:
    """Workers are forked as they are needed. With one job, the work is done in this process."""

    def __init__(self, job: Job, jobs: int) -> None:
        self._job, self._jobs = job, jobs
        self._pids: list[int] = []
        self._idle: list[Connection] = []
        self._busy: dict[Connection, list[Any]] = {}

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *error: object) -> None:
        for pid in self._pids:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def here(self, batch: Any) -> Answer:
        return lambda: self._job(batch)

    def submit(self, batch: Any) -> Answer:
        """Hand the batch to a worker, waiting until one is free."""
        if self._jobs == 1:
            return self.here(batch)
        if not self._idle and len(self._pids) < self._jobs:
            self._fork()
        elif not self._idle:
            self._collect()
        worker, slot = self._idle.pop(), list[Any]()
        with _alive():
            worker.send(batch)
        self._busy[worker] = slot

        def answer() -> list[Any]:
            while not slot:
                self._collect()
            if isinstance(result := slot[0], Exception):
                raise result
            return list(result)

        return answer

    def _collect(self) -> None:
        from multiprocessing.connection import wait

        ready = wait(list(self._busy))
        for worker in [worker for worker in self._busy if worker in ready]:
            with _alive():
                self._busy.pop(worker).append(worker.recv())
            self._idle.append(worker)

    def _fork(self) -> None:
        from multiprocessing import Pipe

        ours, theirs = Pipe()
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)  # One that came mid-fork would be lost.
        try:
            if not (pid := os.fork()):
                for connection in (ours, *self._idle, *self._busy):
                    connection.close()
                _serve(self._job, theirs)
            self._pids.append(pid)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)
        theirs.close()
        self._idle.append(ours)


def process_map(function: Callable[[Any], Any], values: Sequence[Any], jobs: int) -> list[Any]:
    lots = [values[start : start + _LOT] for start in range(0, len(values), _LOT)]
    with Pool(lambda lot: [function(value) for value in lot], jobs if len(lots) > 1 else 1) as pool:
        return [result for answer in [pool.submit(lot) for lot in lots] for result in answer()]


@contextmanager
def _alive() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise WorkerError("a worker was killed; if memory ran out, give fewer --jobs") from None


def _serve(job: Job, parent: "Connection") -> NoReturn:
    """The signals that stop a run stay blocked: the parent ends its workers, or its pipe does."""
    try:
        set_threads(1)
        while True:
            batch = parent.recv()
            try:
                parent.send(job(batch))
            except Exception as error:
                parent.send(error)
    finally:
        os._exit(0)
