"""Improvised solos from the Weimar Jazz Database.

Onsets are the transcribed metrical places; a length is the played share of the following gap.
"""

import csv
import gzip
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from transphrase.corpora import placed_by_family
from transphrase.melody import Floats, Melody, Meter, Phrases, phrase_ends

CREDIT = "Weimar Jazz Database, Jazzomat Research Project; through K. Frieler's jazzodata"
TERMS = "MIT package; the database has its own terms"


def load(folder: Path) -> Iterator[Melody]:
    with gzip.open(folder / "notes.csv.gz", "rt", encoding="utf-8", newline="") as file:
        for name, rows in groupby(csv.DictReader(file), key=lambda row: row["id"]):
            yield _solo(name.removesuffix("_FINAL.sv"), list(rows))


def _solo(name: str, rows: list[dict[str, str]]) -> Melody:
    def column(key: str) -> Floats:
        return np.array([float(row[key] or 1) for row in rows])

    bar = (column("bar") - float(rows[0]["bar"])).astype(np.int64)
    # A bar without notes keeps the length of the bar before it.
    beats = column("period")[np.searchsorted(bar, np.arange(bar[-1] + 1), side="right") - 1]
    bars = np.cumsum(beats) - beats
    onset = bars[bar] + column("beat") - 1 + (column("tatum") - 1) / column("division")
    onset = np.maximum.accumulate(onset)
    duration = np.maximum(np.append(np.diff(onset), 1.0) * column("articulation_raw"), 1 / 64)
    seconds = column("onset")
    changes = np.flatnonzero(np.diff(beats, prepend=0))
    performer, _, title = name.partition("_")
    tempo = round(float(60 * (onset[-1] - onset[0]) / (seconds[-1] - seconds[0])), 1)
    return Melody(
        f"jazz/{name}",
        column("pitch_raw").astype(np.int64),
        onset,
        duration.round(4),
        bars,
        [Meter(float(bars[change]), int(beats[change]), 4) for change in changes],
        {"title": title, "performer": performer, "tempo": tempo}
        | placed_by_family(f"jazz/{performer}"),
        Phrases(phrase_ends(column("phrase_end") > 0), "jazz"),
    )
