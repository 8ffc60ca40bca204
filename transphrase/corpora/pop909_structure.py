"""POP909's melodies on a 4/4 grid, with two human readings of each song's sections.

Each reading is one record. Its themes are the capital letters other than X, ranked by their
occurrences, then their bars, then by which comes first. Sections are no phrases, so their last
notes stand in `meta.section_ends`, where no theme finder sees them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from transphrase.corpora.pop909 import song_folders, song_place
from transphrase.melody import Melody, Meter, Theme, Themes

CREDIT = "Hierarchical structure labels for POP909, Dai, Zhang and Dannenberg (2020)"
TERMS = "MIT"


def load(folder: Path) -> Iterator[Melody]:
    for song in song_folders(folder):
        melody = _melody(song)
        for reading in (1, 2):
            form = (song / f"human_label{reading}.txt").read_text("utf-8")
            yield _labelled(melody, form.strip(), f"reading{reading}")


def _melody(song: Path) -> Melody:
    rows = np.array((song / "melody.txt").read_bytes().split(), dtype=np.int64).reshape(-1, 2)
    pitch, length = rows[:, 0], rows[:, 1] / 4
    onset, sounds = np.cumsum(length) - length, (pitch > 0) & (length > 0)
    return Melody(
        f"pop909/{song.name}",
        pitch[sounds],
        onset[sounds],
        length[sounds],
        np.arange(0, (onset + length)[sounds][-1], 4),
        [Meter(0, 4, 4)],
        song_place(song.name),
    )


def _labelled(melody: Melody, form: str, by: str) -> Melody:
    sections = defaultdict(list)
    time, ends = 0, []
    for letter, bars in re.findall(r"([A-Za-z])(\d+)", form):
        start, stop = melody.onset.searchsorted((time, time + 4 * int(bars))).tolist()
        time += 4 * int(bars)
        if start < stop:
            ends.append(stop - 1)
            sections[letter].append(((start, stop), int(bars)))
    themes = [found for letter, found in sections.items() if letter.isupper() and letter != "X"]
    themes.sort(key=lambda found: (-len(found), -sum(bars for _, bars in found)))
    return replace(
        melody,
        meta=melody.meta | {"form": form, "section_ends": ends},
        themes=Themes([Theme([span for span, _ in found]) for found in themes], by),
    )
