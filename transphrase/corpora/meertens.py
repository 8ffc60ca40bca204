"""Dutch songs from the Meertens Tune Collections, without barlines. Times are in beats."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from transphrase.corpora import placed_by_family
from transphrase.melody import Floats, Ints, Melody, Phrases, phrase_ends

CREDIT = "Meertens Tune Collections, Meertens Instituut; phrase data by P. van Kranenburg (2020)"
TERMS = "CC BY-NC-SA 3.0"


def feature_records(path: Path) -> Iterator[dict[str, Any]]:
    """The melodies of a file in the MTCFeatures layout."""
    with gzip.open(path) as lines:
        yield from map(orjson.loads, lines)


def load(folder: Path) -> Iterator[Melody]:
    songs = {song["id"]: song for song in feature_records(folder / "grouper.jsonl.gz")}
    for record in feature_records(folder / "melodies.jsonl.gz"):
        notes, song = record["features"], songs[record["id"]]
        onset, duration = _times(np.array(notes["onset"]), np.array(notes["offset"]))
        yield Melody(
            f"meertens/{record['id']}",
            np.array(notes["midipitch"], dtype=np.int64),
            onset,
            duration,
            meta={"title": song["tunefamily_full"]}
            | placed_by_family(f"meertens/{song['tunefamily'].partition('_')[0]}"),
            phrases=Phrases(phrase_ends(notes["phrase_end"]), "meertens"),
        )


def _times(onset: Ints, offset: Ints) -> tuple[Floats, Floats]:
    """Onsets and durations in beats. The source cut each length to thousandths, then added up."""
    gaps, lengths = (np.rint(cut * 0.144) for cut in (np.diff(onset, prepend=0), offset - onset))
    return gaps.cumsum() / 144, lengths / 144
