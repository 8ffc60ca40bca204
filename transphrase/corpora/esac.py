"""Essen songs in their original EsAC. Each takes the fold of its twin in the ABC edition.

A song with no twin may be a variant of a test tune, so it is in neither part.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from transphrase.corpora import essen, placed
from transphrase.errors import InputError
from transphrase.formats import read_bytes
from transphrase.formats.options import ReadOptions
from transphrase.melody import Melody

CREDIT = "Essen Folksong Collection, H. Schaffrath; Kolberg edition, ISPAN"
TERMS = "none stated"


def twins() -> dict[str, list[Melody]]:
    """The ABC edition's tunes by their EsAC id, which is the first line of their notes."""
    found: dict[str, list[Melody]] = {}
    for melody in essen.load(None):
        found.setdefault(melody.meta["notes"].partition("\n")[0], []).append(melody)
    return found


def load(folder: Path) -> Iterator[Melody]:
    known = twins()
    for path in sorted(folder.glob("*.txt")):
        for melody in read_bytes(path.read_bytes(), f"esac/{path.stem}", ReadOptions("esac")):
            if isinstance(melody, InputError):
                raise melody
            place = placed(melody.id, 0, False) | {"split": "reserved"}
            if own := known.get(melody.meta["esac_id"]):
                twin = min(own, key=lambda tune: tune.meta["fold"])
                place = essen.folds()[twin.id]
            yield replace(melody, meta=melody.meta | place)
