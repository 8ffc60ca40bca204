import re
from collections.abc import Sequence
from typing import Annotated

from typer import Option

from transphrase import records
from transphrase.augmentation import augment
from transphrase.errors import UsageError
from transphrase.melody import Melody

from .options import Batch, Inputs, Reading, Seed, bundled
from .pipe import pipe

PAPER_RANGE = "-12:12"


@bundled
def command(
    inputs: Inputs,
    reading: Reading,
    batch: Batch,
    transpose: Annotated[
        str | None,
        Option(metavar="LOW:HIGH", help="One copy for each number of semitones in this range."),
    ] = None,
    scale_shift: Annotated[
        bool, Option("--scale-shift", help="A copy moved by up to three steps of its scale.")
    ] = False,
    last_note: Annotated[
        bool, Option("--last-note", help="A copy whose last note has another length.")
    ] = False,
    split_merge: Annotated[
        bool, Option("--split-merge", help="A copy with one note split or two merged.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Write each melody and its variants, with the labels kept right.

    With no kind of variant named, the transpositions -12:12 are made.
    """
    others = (scale_shift, last_note, split_merge)
    shifts = _range(transpose or ("0" if any(others) else PAPER_RANGE))

    def step(melodies: Sequence[Melody]) -> list[bytes]:
        variants = (augment([melody], shifts, *others, seed) for melody in melodies)
        return [b"".join(map(records.dumps, copies)) for copies in variants]

    pipe("augment", inputs, reading, batch, step, settings=(shifts, others, seed), encode=bytes)


def _range(text: str) -> range:
    ends = re.fullmatch(r"([+-]?\d{1,3})(?::([+-]?\d{1,3}))?", text)
    if not ends or int(ends[1]) > int(ends[2] or ends[1]):
        raise UsageError(f"--transpose takes semitones as LOW:HIGH, such as {PAPER_RANGE}")
    return range(int(ends[1]), int(ends[2] or ends[1]) + 1)
