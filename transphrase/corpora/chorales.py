"""The soprano lines of 370 Bach chorales, with a phrase end at each fermata."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from transphrase.corpora import placed_by_family
from transphrase.corpora.meertens import feature_records
from transphrase.families import families
from transphrase.melody import Melody, Meter, Phrases, phrase_ends

CREDIT = "J. S. Bach's chorales; phrase data by P. van Kranenburg (2020)"
TERMS = "MIT"
OPENING_MOVES = 9
"""Bach set one hymn tune many times, with other passing notes, so openings are matched loosely."""


def load(folder: Path) -> Iterator[Melody]:
    melodies = [_melody(record) for record in feature_records(folder / "melodies.jsonl.gz")]
    for melody, family in zip(melodies, families(melodies, _tune_keys), strict=True):
        yield replace(melody, meta=placed_by_family(family))


def _tune_keys(melody: Melody) -> list[object]:
    """The opening and the close of the tune, by its changes of pitch on the beats."""
    moves = np.diff(melody.pitch[melody.onset % 1 == 0])
    moves = moves[moves != 0]
    return [("opens", *moves[:OPENING_MOVES]), ("closes", *moves[-2 * OPENING_MOVES :])]


def _melody(record: dict[str, Any]) -> Melody:
    notes = record["features"]
    duration = np.array([float(Fraction(text)) for text in notes["duration_frac"]])
    ticks = np.array(notes["onsettick"], dtype=np.float64)
    onset = ticks * (duration[:-1] / np.diff(ticks)).max()
    meters: list[Meter] = []
    downbeats = set()
    for time, beat, text in zip(onset, notes["beat"], notes["timesignature"], strict=True):
        count, unit = map(int, text.split("/"))
        downbeat = float(time - (beat - 1) * 4 / unit)
        downbeats.add(downbeat)
        if not meters or meters[-1][1:] != (count, unit):
            meters.append(Meter(max(downbeat, 0.0), count, unit))
    # A bar in which no note starts is known only from the metre.
    starts = sorted(downbeats)
    bars = []
    for start, stop in zip(starts, [*starts[1:], onset[-1] + duration[-1]], strict=True):
        length = next(m for m in reversed(meters) if m.time <= max(start, 0)).bar_quarters
        bars += [start + length * k for k in range(max(int((stop - start) // length), 1))]
    return Melody(
        f"chorales/{record['id']}",
        np.array(notes["midipitch"], dtype=np.int64),
        onset,
        duration,
        np.array([bar for bar in bars if bar >= 0]),
        meters,
        phrases=Phrases(phrase_ends(notes["phrase_end"]), "chorales"),
    )
