from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from transphrase import records
from transphrase.corpora import CORPORA, Split, load_corpus

from .pipe import output


def command(
    name: Annotated[str, Argument(metavar="NAME", help=f"One of: {', '.join(CORPORA)}.")],
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="Where the corpus lies. essen needs none.")
    ] = None,
    split: Annotated[Split | None, Option(help="Only this part of the fixed split.")] = None,
    region: Annotated[str | None, Option(help="For essen: europe or china.")] = None,
) -> None:
    """Write a known corpus as labelled records."""
    with output(None) as out:
        out.writelines(map(records.dumps, load_corpus(name, folder, split, region)))
