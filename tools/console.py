"""What a command says to a person: messages, progress and tables."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from transphrase.records import json_line
from transphrase.text import printable

QUIET_SECONDS = 1.0


def say(command: str, message: object) -> None:
    print(f"{command}: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def progress(command: str, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Give a function to call with the count so far. It draws for long work on a terminal."""
    start, bar = time.monotonic(), None
    with ExitStack() as stack:

        def update(done: int) -> None:
            nonlocal bar
            if (
                bar is None
                and shown
                and sys.stderr.isatty()
                and time.monotonic() > start + QUIET_SECONDS
            ):
                from rich import progress as drawn
                from rich.console import Console

                columns = (command, drawn.BarColumn(), "{task.completed:,} melodies")
                bar = drawn.Progress(
                    *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
                )
                stack.enter_context(bar).add_task(command, total=None)
            if bar:
                bar.update(bar.task_ids[0], completed=done)

        yield update


def emit(row: Any) -> None:
    sys.stdout.buffer.write(json_line(row))
    sys.stdout.buffer.flush()


def report(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> None:
    """JSON lines, or on a terminal a table of `columns`, where `a.b` looks inside `a`."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(map(json_line, rows))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[_cell(row, column) for column in columns] for row in rows]
    used = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index in used:
        table.add_column(columns[index].replace(".", " ").replace("_", " "), overflow="fold")
    for row in cells:
        table.add_row(*(Text(row[index]) for index in used))
    Console().print(table)


def _cell(value: Any, path: str) -> str:
    for name in path.split(".") if path else ():
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict) or name not in value:
            return ""
        value = value[name]
    if isinstance(value, list):
        return " to ".join(_cell(part, "") for part in value)
    return (
        "-" if value is None else f"{value:.3f}" if isinstance(value, float) else printable(value)
    )
