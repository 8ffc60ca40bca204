import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from transphrase.api import show
from transphrase.cores import usable_cores
from transphrase.errors import TransphraseError
from transphrase.views.sheet import sheets

from .options import Inputs, Jobs, Reading, bundled
from .pipe import Tally


@bundled
def command(
    inputs: Inputs,
    reading: Reading,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .png, .svg, .pdf or .html file to write.")
    ] = None,
    gold: Annotated[
        str | None,
        Option(metavar="PATH", help="Reference labels, to mark hits and errors against."),
    ] = None,
    id: Annotated[list[str] | None, Option(help="Show only this melody. Repeatable.")] = None,
    attention: Annotated[
        bool, Option("--attention", help="Draw TransPhrase's heat maps. Needs the train extra.")
    ] = False,
    model: Annotated[
        Path | None, Option(help="For --attention, a TransPhrase model of yours.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Look at records: in the terminal, as a picture, or as a page that plays.

    Records with one id are stacked under one piano roll.
    """
    tally = Tally("show", inputs.strict)
    references = list(tally.melodies(Inputs([gold]), reading, [out])) if gold else []
    melodies = (m for m in tally.melodies(inputs, reading, [out]) if not id or m.id in id)
    if out or attention:
        show(
            melodies,
            out or "",
            references,
            attention=attention,
            model=model,
            jobs=jobs or usable_cores(),
        )
    else:
        from rich.console import Console

        from transphrase.views.terminal import roll

        console, count = Console(), 0
        for count, sheet in enumerate(sheets(melodies, references, gather=bool(gold or id)), 1):  # noqa: B007
            lines = list(roll(sheet, console.width))
            if console.is_terminal:
                console.print(*lines, sep="\n", soft_wrap=True)
            else:
                sys.stdout.buffer.write("".join(f"{line.plain}\n" for line in lines).encode())
        if id and not count:
            raise TransphraseError(f"no melody has the id {id[0]!r}; check it")
    tally.finish()
