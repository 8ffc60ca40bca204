"""Turkish makam scores in SymbTr, with the phrases of up to three experts: one record for each.

Pitches are rounded from 53 commas to 12 semitones. Bars come from the `Offset` column, which counts
them to the end of each row. The older edition of a score lacks it, and has none.
"""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path, PurePosixPath

import numpy as np

from transphrase.corpora import placed_by_family
from transphrase.formats.text import decode
from transphrase.melody import Floats, Melody, Meter, Phrases

CREDIT = "Turkish makam symbolic phrase segmentation dataset, MTG, Universitat Pompeu Fabra"
TERMS = "CC BY-NC-SA 4.0"
_BOUNDARY = "53"
_A4_COMMAS = 305


def load(folder: Path) -> Iterator[Melody]:
    with zipfile.ZipFile(folder / "annotations.zip") as archive:
        paths = [PurePosixPath(name) for name in archive.namelist() if name.endswith(".txt")]
        editions: list[Melody] = []
        for path in sorted(paths, key=lambda path: (path.stem, path.parent.name)):
            melody = _score(decode(archive.read(str(path))), path.stem, path.parent.name)
            # Experts who worked from different editions of a piece labelled different melodies.
            editions = [e for e in editions if e.meta["title"] == path.stem]
            twin = next((e for e in editions if _same(e, melody)), None)
            suffix = f"~{len(editions) + 1}" if editions else ""
            melody = replace(melody, id=twin.id if twin else melody.id + suffix)
            editions += [] if twin else [melody]
            yield melody


def _same(one: Melody, other: Melody) -> bool:
    return one.same_notes(other) and np.allclose(one.duration, other.duration)


def _score(text: str, name: str, expert: str) -> Melody:
    notes: list[tuple[int, float, float]] = []
    ends, time = set(), Fraction(0)
    clock = [(0.0, 0.0)]
    for line in text.splitlines()[1:]:
        _, code, _, _, commas, _, top, bottom, *rest = *line.split("\t"), *[""] * 13
        if code == _BOUNDARY and notes:
            ends.add(len(notes) - 1)
        elif top.isdigit() and bottom.isdigit() and int(top) and int(bottom) and int(code) < 50:
            length = Fraction(4 * int(top), int(bottom))
            if commas.isdigit() and int(commas):
                pitch = 69 + round((int(commas) - _A4_COMMAS) * 12 / 53)
                notes.append((pitch, float(time), float(length)))
            time += length
            if bars_gone := rest[4].strip():
                clock.append((float(bars_gone), float(time)))
    pitches, onset, duration = np.array(notes).T.copy()
    makam, form, usul, *_ = name.split("--")
    return Melody(
        f"makam/{name}",
        pitches.astype(np.int64),
        onset,
        duration,
        *_bars(*np.array(clock).T),
        meta={"title": name, "makam": makam, "form": form, "usul": usul}
        | placed_by_family(f"makam/{name}"),
        phrases=Phrases(sorted(ends | {len(notes) - 1}), expert),
    )


def _bars(bars_gone: Floats, times: Floats) -> tuple[Floats | None, list[Meter] | None]:
    """The downbeats, and a metre for each length of bar, in the longest unit that fits it."""
    edges = np.interp(np.arange(int(bars_gone[-1] + 1e-3) + 1), bars_gone, times)
    edges = np.rint(edges * 8) / 8
    meters: list[Meter] = []
    for start, stop in pairwise(edges.tolist()):
        length = Fraction(stop - start)
        meter = Meter(start, length.numerator, 4 * length.denominator)
        if not meters or meters[-1][1:] != meter[1:]:
            meters.append(meter)
    return (edges[edges < times[-1]], meters) if meters else (None, None)
