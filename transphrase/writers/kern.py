"""Humdrum **kern, with { } around each phrase."""

from collections.abc import Iterator

from transphrase.formats.notation import alter_in_key, key_name
from transphrase.melody import Melody
from transphrase.text import printable
from transphrase.writers.engraving import Event, Score, engrave
from transphrase.writers.options import Files, WriteOptions


def write(melody: Melody, options: WriteOptions) -> Files:
    body = (line for line, _ in lines(engrave(melody)))
    return {".krn": "\n".join((f"!!!OTL: {printable(melody.title)}", *body, "")).encode()}


def lines(score: Score) -> Iterator[tuple[str, int | None]]:
    """Each line, with the melody's note that it holds."""
    order = "FCGDAEB" if score.fifths > 0 else "BEADGCF"
    signature = "".join(
        f"{step.lower()}{_signs(alter_in_key(score.fifths, step))}"
        for step in order[: abs(score.fifths)]
    )
    key = (key_name(score.fifths, score.is_minor) or "C").removesuffix("m")
    key = (key[0].lower() if score.is_minor else key[0]) + key[1:].replace("b", "-")
    for line in (
        "**kern",
        "*clefF4" if score.is_low else "*clefG2",
        f"*k[{signature}]",
        f"*{key}:",
    ):
        yield line, None
    for index, measure in enumerate(score.measures):
        if index:
            yield f"={index + (not score.has_pickup)}" if score.has_bars else "=-", None
        if measure.meter and measure.is_new_meter:
            yield "*M{}/{}".format(*measure.meter), None
        for run in measure.beams():
            for event in run:
                beam = "" if len(run) == 1 else "L" * (event is run[0]) + "J" * (event is run[-1])
                yield _token(event, beam), event.note
    yield "==" if score.has_bars else "==-", None
    yield "*-", None


def _signs(alter: int) -> str:
    return "#" * alter + "-" * -alter


def _token(event: Event, beam: str) -> str:
    reciprocal = 192 * (2 - 0.5**event.dots) / event.ticks
    length = ("0" if reciprocal < 1 else str(round(reciprocal))) + "." * event.dots
    if not event.spelling:
        return f"{length}r"
    letter, alter, octave = event.spelling
    name = letter.lower() * (octave - 3) if octave > 3 else letter * (4 - octave)
    before = "{" * event.opens_phrase + "[" * (event.is_first and not event.is_last)
    tie = "" if event.is_first else "]" if event.is_last else "_"
    return f"{before}{length}{name}{_signs(alter)}{tie}{beam}{'}' * event.closes_phrase}"
