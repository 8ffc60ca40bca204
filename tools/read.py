from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from transphrase import records
from transphrase.errors import UsageError
from transphrase.melody import Melody

from .options import Batch, Inputs, Reading, bundled
from .pipe import pipe


@bundled
def command(
    inputs: Inputs,
    reading: Reading,
    batch: Batch,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="Add labels from a table, or from a MIDI file's theme track."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="NAME", help="Who made the labels. Default: their file's name.")
    ] = None,
) -> None:
    """Turn music files into records: MIDI, ABC, kern, MusicXML, MEI, EsAC and note tables."""
    if not labels:
        if by:
            raise UsageError("--by names the maker of --labels FILE; give that too")
        pipe("read", inputs, reading, batch)
        return
    from transphrase.formats.labels import Labels

    labelled = Labels(labels, by, reading.theme_track)

    def step(melodies: Sequence[Melody]) -> list[bytes]:
        return [b"".join(map(records.dumps, labelled(melody))) for melody in melodies]

    settings = (labels, labels.stat().st_mtime_ns, by, reading.theme_track)
    pipe(
        "read",
        inputs,
        replace(reading, theme_track=None),
        batch,
        step,
        settings=settings,
        encode=bytes,
        uses=labels,
    )
