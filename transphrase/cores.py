"""How many cores this process may use, and work spread over them."""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_threads: int | None = None


def usable_cores() -> int:
    """The cores left by the process's affinity (taskset, Slurm) and its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # No quota reads "max".
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores or 1, math.ceil(int(quota) / int(period))))
    return cores or 1


def set_threads(count: int) -> None:
    """Limit the library's threads in this process, as a worker among others must."""
    global _threads
    _threads = count


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` on the threads that this process may use, for work that releases the GIL."""
    count = min(_threads or usable_cores(), len(items))
    if count < 2:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, items))
