from pathlib import Path
from typing import Annotated

from typer import Option

from transphrase.cores import usable_cores
from transphrase.errors import InputError
from transphrase.writers import FORMATS, Folder, exporter
from transphrase.writers.options import Unit, WriteOptions

from .options import Inputs, Jobs, Reading, bundled
from .pipe import Tally


@bundled
def command(
    inputs: Inputs,
    reading: Reading,
    to: Annotated[str, Option(metavar="FORMAT", help=f"One of: {', '.join(FORMATS)}.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write into.")],
    per: Annotated[
        Unit | None, Option(help="For csv and lab, what a row is. For midi, what a file is.")
    ] = None,
    melody_only: Annotated[
        bool, Option("--melody-only", help="Leave out the accompaniment of a MIDI source.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Write records in other programs' formats, as files named after their ids."""
    step = exporter(to, WriteOptions(per, melody_only))
    folder, tally = Folder(out, inputs.paths or ()), Tally("export", inputs.strict)
    for export in tally.each(inputs, reading, step, jobs or usable_cores(), ()):
        try:
            folder.store(export)
        except InputError as error:
            tally.fail(error)
    tally.finish()
