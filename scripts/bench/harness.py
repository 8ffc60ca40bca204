"""Time commands and Python calls, each in a fresh process on a stated number of cores."""

import os
import select
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from scripts.data import BUILD, ROOT

_TIMED = """
import time
{setup}
_start = time.perf_counter()
{statement}
open({result!r}, "w").write(str(time.perf_counter() - _start))
"""


@dataclass(frozen=True)
class Timing:
    name: str
    interface: str
    input: str
    cores: int
    notes: int
    seconds: float
    peak_megabytes: float

    @property
    def notes_per_second(self) -> float:
        return self.notes / self.seconds


@dataclass
class Bench:
    archives: Path | None
    """The folder of corpus archives. Cases that need one are left out without it."""
    folder: Path = BUILD / "bench"
    """Where inputs are made, and where commands run."""
    timings: list[Timing] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    """Sentences that compare timings of this run, printed under its table."""

    def shell(self, command: str, cores: int = 2) -> tuple[float, float]:
        """Run a pipeline; give its seconds and the peak memory of all its processes together."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        chosen = sorted(os.sched_getaffinity(0))[:cores]
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, chosen),
        )
        done = os.pidfd_open(process.pid)
        while not select.select(
            [done], [], [], min(0.02 + (time.perf_counter() - start) / 10, 0.5)
        )[0]:
            peak = max(peak, _tree_bytes(process.pid))
        seconds = time.perf_counter() - start
        os.close(done)
        if process.wait():
            raise SystemExit(f"exit status {process.returncode}: {command}")
        return seconds, peak / 1e6

    def command(self, name: str, input: str, notes: int, command: str, cores: int = 2) -> Timing:
        """Time a whole pipeline, start-up included. Quick ones count as the best of three."""
        runs = [self.shell(command, cores)]
        if runs[0][0] < 1.5:
            runs += [self.shell(command, cores) for _ in range(2)]
        return self._keep(Timing(name, "command", input, cores, notes, *min(runs)))

    def python(
        self, name: str, input: str, notes: int, setup: str, statement: str, cores: int = 2
    ) -> Timing:
        """Time `statement` alone, after `setup` has done the imports and any warming up."""
        result = self.folder / "seconds"
        code = _TIMED.format(setup=setup, statement=statement, result=str(result))
        _, peak = self.shell(shlex.join([sys.executable, "-c", code]), cores)
        seconds = float(result.read_text())
        return self._keep(Timing(name, "Python", input, cores, notes, seconds, peak))

    def _keep(self, timing: Timing) -> Timing:
        print(f"{timing.name}, {timing.interface}, {timing.input}: {timing.seconds:.3f} s")
        self.timings.append(timing)
        return timing


def _tree_bytes(pid: int) -> int:
    """Resident memory of a process and all below it. Shared pages count in each."""
    try:
        top = psutil.Process(pid)
        return sum(process.memory_info().rss for process in [top, *top.children(recursive=True)])
    except psutil.Error:
        return 0
