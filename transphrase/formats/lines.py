"""From parts and chords to one line, for scores and MIDI alike."""

import re
from collections.abc import Sequence

from transphrase.errors import InputError

_MELODY_NAME = re.compile(
    r"melod|vocal|\bvo[xc]\b|\bvoice\b(?! ?\d)|sopran(?!o? (sax|rec))|cantus|\bcanto\b|\bchant\b"
    r"|\bgesang|\bsingstimme|\blead\b(?! ?(\d|g|synth))|\btune\b|主旋律|旋律|メロディ",
    re.IGNORECASE,
)
_SUPPORT_NAME = re.compile(
    r"back|\bbg|counter|contra|sub|harmon|second|2|\bii\b|echo|choir|ooh|aah|\btom|副",
    re.IGNORECASE,
)


def names_melody(name: str) -> bool:
    """Whether a track's or part's name says that it has the melody.

    >>> [names_melody(name) for name in ("MELODY", "Lead Vocal", "Backing vocals", "Piano")]
    [True, True, False, False]
    """
    return bool(_MELODY_NAME.search(name)) and not _SUPPORT_NAME.search(name)


def find_track(names: Sequence[str], wanted: str) -> int:
    """The index of the track that a user named, or numbered from 1."""
    folded = [name.strip().casefold() for name in names]
    if wanted.strip().casefold() in folded:
        return folded.index(wanted.strip().casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    there = ", ".join(f"{number} {name}".strip() for number, name in enumerate(names, 1))
    raise InputError(f"there is no track {wanted!r}; choose from {there}")


def top_line(
    onset: Sequence[float], pitch: Sequence[int], length: Sequence[float], overlap: float = 0.0
) -> list[int]:
    """The indices of the highest line, in time order.

    A note under one that is still sounding is left out, unless the two overlap only as legato
    playing does: by at most the share `overlap` of the lower note's length.

    >>> top_line([0, 0, 1, 2], [60, 67, 62, 64], [1, 2, 1, 1])
    [1, 3]
    """
    kept: list[int] = []
    start = stop = float("-inf")
    high = 0
    for time, minus_pitch, minus_length, note in sorted(
        (onset[i], -pitch[i], -length[i], i) for i in range(len(onset))
    ):
        if time > start and (-minus_pitch >= high or stop - time <= overlap * -minus_length + 1e-6):
            kept.append(note)
            start, stop, high = time, time - minus_length, -minus_pitch
    return kept
