"""Six POP909 songs, each with the themes of three annotators. For testing only."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from transphrase.corpora.pop909 import read_song, song_folders
from transphrase.melody import Melody

CREDIT = "Theme annotations of Theme Transformer, Shih et al. (2022)"
TERMS = "CC0 site; POP909 music"


def load(folder: Path) -> Iterator[Melody]:
    for song in song_folders(folder):
        for path in sorted(song.glob("*_Annotator_*.mid")):
            melody = read_song(path, f"theme-annotations/{song.name}")
            themes = melody.themes and replace(melody.themes, by=path.stem.partition("_")[2])
            yield replace(melody, meta=melody.meta | {"split": "test"}, themes=themes)
