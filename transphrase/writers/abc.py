"""ABC 2.1, with one phrase on each line and a phrase mark on its last note."""

import re
from fractions import Fraction
from itertools import groupby

from transphrase.formats.abc.fields import ACCIDENTALS
from transphrase.formats.notation import alter_in_key, key_name
from transphrase.melody import Melody
from transphrase.text import printable
from transphrase.writers.engraving import Event, Measure, Spelling, engrave
from transphrase.writers.options import Files, WriteOptions

MEASURES_PER_LINE = 4
"""For a melody without phrases."""
_SIGNS = {alter: sign for sign, alter in ACCIDENTALS.items()}


def write(melody: Melody, options: WriteOptions) -> Files:
    score = engrave(melody)
    title = re.sub(r"[\\%&]", lambda sign: f"\\{sign[0]}", printable(melody.title))
    meter = score.measures[0].meter
    header = [
        *("%abc-2.1", "X:1", f"T:{title}"),
        "M:{}/{}".format(*meter) if meter else "M:none",
        "L:1/8",
        f"K:{key_name(score.fifths, score.is_minor)}{' clef=bass' * score.is_low}",
    ]
    body, altered = [], set[str]()
    for index, measure in enumerate(score.measures):
        if index and measure.meter and measure.is_new_meter:
            body.append("[M:{}/{}] ".format(*measure.meter))
        body.append(_measure(measure, score.fifths, altered))
        if score.has_bars:
            bar = "|]" if measure is score.measures[-1] else "|"
            body[-1] = re.sub(r" ?(\n?)$", rf" {bar} \1", body[-1], count=1)
            altered.clear()
        if not melody.phrases and index % MEASURES_PER_LINE == MEASURES_PER_LINE - 1:
            body.append("\n")
    music = [line.strip() for line in "".join(body).splitlines()]
    return {".abc": "\n".join((*header, *music, "")).encode()}


def _measure(measure: Measure, fifths: int, altered: set[str]) -> str:
    tuplets = {}
    for is_triplet, group in groupby(measure.events, lambda event: event.is_triplet):
        events = list(group)
        for start in range(0, len(events) if is_triplet else 0, 3):
            count = len(events[start : start + 3])
            tuplets[events[start].time] = "(3" if count == 3 else f"(3:2:{count}"
    return "".join(
        "".join(tuplets.get(event.time, "") + _note(event, fifths, altered) for event in run)
        + ("\n" if run[-1].closes_phrase else " ")
        for run in measure.beams()
    )


def _note(event: Event, fifths: int, altered: set[str]) -> str:
    units = event.written_quarters / Fraction(1, 2)
    length = f"{units.numerator}" * (units.numerator > 1) + f"/{units.denominator}" * (
        units.denominator > 1
    )
    if not event.spelling:
        return f"z{length}"
    mark = "!mediumphrase!" * event.closes_phrase
    return f"{mark}{_pitch(event.spelling, fifths, altered)}{length}{'-' * (not event.is_last)}"


def _pitch(spelling: Spelling, fifths: int, altered: set[str]) -> str:
    """Programs differ on how far an accidental reaches, so a letter once altered always has one."""
    letter, alter, octave = spelling
    if alter != alter_in_key(fifths, letter):
        altered.add(letter)
    name = letter.lower() + "'" * (octave - 5) if octave > 4 else letter + "," * (4 - octave)
    return _SIGNS[alter] * (letter in altered) + name
