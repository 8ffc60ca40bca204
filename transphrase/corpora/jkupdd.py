"""The monophonic version of the JKU Patterns Development Database. For testing only.

An occurrence becomes the range from its first note to its last, and one that overlaps an earlier
occurrence of its pattern is left out. The patterns have no rank; the one over most notes is first.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from transphrase.corpora import placed
from transphrase.melody import Floats, Melody, Theme, Themes, without_overlaps

CREDIT = "JKU Patterns Development Database, T. Collins"
TERMS = "none stated"


def load(folder: Path) -> Iterator[Melody]:
    for score in sorted(folder.glob("*/monophonic/csv/*.csv")):
        piece = score.parents[2]
        onset, pitch, _, duration, _ = _rows(score).T.copy()
        themes = []
        for pattern in sorted(piece.glob("monophonic/repeatedPatterns/*/*/occurrences/csv")):
            times = [_rows(path)[:, 0] for path in pattern.glob("*.csv")]
            ranges = (
                onset.searchsorted((own.min() - 1e-3, own.max() + 1e-3)).tolist() for own in times
            )
            themes.append(Theme(without_overlaps((a, b) for a, b in ranges if a < b)))
        themes.sort(key=lambda theme: -sum(stop - start for start, stop in theme.spans))
        name = f"jkupdd/{piece.name}"
        meta = {"title": piece.name} | placed(name, 0, True)
        yield Melody(
            name,
            pitch.astype(np.int64),
            onset,
            duration,
            meta=meta,
            themes=Themes(themes, "jkupdd"),
        )


def _rows(path: Path) -> Floats:
    return np.loadtxt(path, delimiter=",", ndmin=2)
