"""The melodies of POP909's arrangements, read from their MIDI files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from transphrase.corpora import placed
from transphrase.errors import InputError
from transphrase.formats import read_bytes
from transphrase.formats.options import ReadOptions
from transphrase.melody import Melody

CREDIT = "POP909, Wang et al. (2020)"
TERMS = "MIT"
THEME_SONGS = ("065", "284", "310", "422", "449", "464")
"""The theme paper's six songs. Nothing may be trained or tuned on them."""


def song_folders(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9][0-9][0-9]"))


def song_place(song: str) -> dict[str, Any]:
    """Test songs leave remainder 1 when divided by 9. The six theme songs are in neither part."""
    fold = (int(song) - 1) % 9
    place = placed(f"pop909/{song}", fold, fold == 0)
    return place | {"split": "reserved"} if song in THEME_SONGS and fold else place


def read_song(path: Path, id: str) -> Melody:
    (melody,) = read_bytes(path.read_bytes(), str(path), ReadOptions())
    if isinstance(melody, InputError):
        raise melody
    return replace(melody, id=id, meta=melody.meta | song_place(path.parent.name))


def load(folder: Path) -> Iterator[Melody]:
    for song in song_folders(folder):
        yield read_song(song / f"{song.name}.mid", f"pop909/{song.name}")
