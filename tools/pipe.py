"""A command's run over its input: failures, progress, output and the exit status."""

import fcntl
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import typer

from transphrase import __version__, records
from transphrase.cores import set_threads, usable_cores
from transphrase.errors import InputError
from transphrase.files import whole_file
from transphrase.melody import Melody
from transphrase.stream.sources import STDIN, STDIN_NAME, Sources, refuse_overlap
from transphrase.stream.work import Shard, Step, Work
from transphrase.stream.workers import BATCH_BYTES, outcomes

from .console import progress, say
from .options import Batch, Inputs, Reading


class Tally:
    """Reports each failure as it comes, and counts."""

    def __init__(self, command: str, strict: bool, rejects: BinaryIO | None = None) -> None:
        self.command, self.strict, self.rejects = command, strict, rejects
        self.good = self.failed = 0

    def results(
        self, batches: Generator[list[Any], None, None], shown: bool = True
    ) -> Generator[list[Any], None, None]:
        """The good results, in runs that end at each failure."""
        with progress(self.command, shown) as update, closing(batches):
            for batch in batches:
                good: list[Any] = []
                for outcome in batch:
                    if isinstance(outcome, InputError):
                        yield good
                        good = []
                        self.fail(outcome)
                    else:
                        good.append(outcome)
                        self.good += 1
                yield good
                update(self.good)

    def fail(self, error: InputError) -> None:
        self.failed += 1
        say(self.command, error)
        if self.rejects:
            fields = ("source", "line", "id", "reason")
            self.rejects.write(records.json_line({name: getattr(error, name) for name in fields}))
        if self.strict:
            raise typer.Exit(1)

    def finish(self, allowed_failures: float = 0) -> None:
        if self.failed > allowed_failures:
            raise typer.Exit(1)

    def melodies(
        self, inputs: Inputs, reading: Reading | None = None, outputs: Iterable[Path | None] = ()
    ) -> Iterator[Melody]:
        """The input's melodies, for a command that does not write one record for each."""
        return self.each(inputs, reading or Reading(), list, 1, outputs)

    def each(
        self,
        inputs: Inputs,
        reading: Reading,
        step: Step,
        jobs: int,
        outputs: Iterable[Path | None],
    ) -> Iterator[Any]:
        """The step's result for each melody of the input."""
        sources = _sources(inputs, reading, outputs)
        for good in self.results(outcomes(sources, Work(reading.options(), step), jobs)):
            yield from good

    def files(self, paths: Iterable[str]) -> dict[str, list[Melody]]:
        """The melodies of each path, by a name of its own."""
        lots: dict[str, list[Melody]] = {}
        for path in paths:
            name = STDIN_NAME if path == STDIN else path
            lots[name + f" #{len(lots) + 1}" * (name in lots)] = list(self.melodies(Inputs([path])))
        return lots


@contextmanager
def output(path: Path | None) -> Iterator[BinaryIO]:
    if path:
        with whole_file(path) as file:
            yield file
        return
    with suppress(OSError, AttributeError):  # A wider pipe lets both ends work on whole batches.
        fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, BATCH_BYTES)
    yield sys.stdout.buffer


def pipe(
    command: str,
    inputs: Inputs,
    reading: Reading,
    batch: Batch,
    step: Step = list,
    *,
    settings: Sequence[object] = (),
    replaced: tuple[str, ...] = (),
    encode: Callable[[Any], bytes] = records.dumps,
    uses: Path | None = None,
    device: str = "cpu",
) -> None:
    """Stream the input through `step`.

    `settings` is whatever else decides the step's results, and `uses` a file that it has read.
    """
    if uses:
        refuse_overlap(str(uses), filter(None, (batch.out, batch.rejects)))
    jobs = 1 if device == "cuda" else batch.jobs or usable_cores()  # CUDA does not survive a fork.
    set_threads(jobs)
    work = Work(replace(reading.options(), replaced=replaced), step, encode, Shard(*batch.part))
    sources = _sources(inputs, reading, (batch.out, batch.rejects))
    with ExitStack() as stack:
        out = stack.enter_context(output(batch.out))
        rejects = stack.enter_context(whole_file(batch.rejects)) if batch.rejects else None
        journal = None
        if batch.out and batch.resume:
            from transphrase.stream.journal import open_journal

            key = repr((__version__, command, reading, batch.shard, device, *settings))
            journal = stack.enter_context(open_journal(Path(f"{batch.out}.journal"), key))
        tally = Tally(command, inputs.strict, rejects)
        results = tally.results(outcomes(sources, work, jobs, journal), not out.isatty())
        for lines in stack.enter_context(closing(results)):
            out.write(b"".join(lines))
            out.flush()
    tally.finish(batch.allowed_failures(tally.good + tally.failed))


def _sources(inputs: Inputs, reading: Reading, outputs: Iterable[Path | None]) -> Sources:
    written = (*filter(None, outputs), Path("/dev/stdout"))
    return Sources(inputs.paths or (), inputs.files_from, reading.format, written)
