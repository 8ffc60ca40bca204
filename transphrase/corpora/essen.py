"""The Essen Folksong Collection, from the ABC edition inside music21: one text line per phrase."""

import csv
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transphrase.corpora import placed
from transphrase.errors import TransphraseError
from transphrase.formats import abc
from transphrase.formats.notation import OWN_MARKS, Part, bar_ticks
from transphrase.formats.options import ReadOptions
from transphrase.formats.performance import part_melody
from transphrase.formats.text import decode
from transphrase.melody import Melody

CREDIT = "Essen Folksong Collection, H. Schaffrath; ABC edition by S. Shlien"
TERMS = "non-commercial use"

_HEADERS = {"K: H\n": "K: B\n", "K: Es\n": "K: Eb\n", "M: FREI": "M: none %"}
_LENGTH = r"(?:12|16|24|32|48|[23468])"
_NOTE_OR_STRAY = re.compile(rf"(?m)^[A-Z]:.*|[A-Ga-gz][,']*{_LENGTH}?|({_LENGTH}|\d)")
_SUSPECT = re.compile(r"(?m)^(?![A-Z]:)(?:.*[^A-Ga-gz,'\d\n]|.*\d(?<![A-Ga-gz,']1)|)\d")


def music21_corpus() -> Path:
    """The folder of music21's corpus, found without the cost of importing music21."""
    spec = find_spec("music21")
    if spec is None or spec.origin is None:
        raise TransphraseError("the Essen corpus comes with music21; pip install music21")
    return Path(spec.origin).parent / "corpus"


@cache
def folds() -> dict[str, dict[str, Any]]:
    """For each tune's id, its family, fold and region."""
    with Path(__file__).with_name("essen-folds.tsv").open(encoding="utf-8") as file:
        return {
            row["id"]: placed(row["family"], int(row["fold"]), row["fold"] == "0")
            | {"region": row["region"]}
            for row in csv.DictReader(file, delimiter="\t")
        }


def load(folder: Path | None) -> Iterator[Melody]:
    for path in sorted((folder or music21_corpus() / "essenFolksong").glob("*.abc")):
        for melody in read_edition(decode(path.read_bytes()), path.stem):
            melody.meta.update(folds()[melody.id])
            yield melody


def read_edition(text: str, stem: str) -> Iterator[Melody]:
    """The tunes of one file of the edition."""
    for written, meant in _HEADERS.items():
        text = text.replace(written, meant)
    text = "\n".join(_mended(line) if _SUSPECT.match(line) else line for line in text.split("\n"))
    for tune in abc.tunes(text):
        (part,) = tune.parts()
        part.marks[OWN_MARKS] = part.marks["lines"]
        part.barlines = _barlines_from_metre(part)
        yield part_melody(part, f"{stem}/{tune.number}", tune.meta, ReadOptions(), "essen")


def _mended(line: str) -> str:
    """Some notes lost their letter and kept their length. They become rests, to keep the time."""
    return _NOTE_OR_STRAY.sub(lambda found: f"z{found[1]}" if found[1] else found[0], line)


def _barlines_from_metre(part: Part) -> list[float]:
    """Evenly spaced barlines in step with the first written one, and none in free metre.

    The edition leaves out a barline at the end of a line, so the written ones would give the
    phrase ends away.
    """
    meter = part.meters[-1][1] if part.meters else None
    if not meter:
        return []
    bar = int(bar_ticks(meter))
    first = round(part.barlines[0]) % bar if part.barlines else 0
    return list(range(first, round(part.end), bar))
