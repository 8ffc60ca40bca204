"""POP909's melodies on a grid of sixteenths, with two human readings of each song's sections.

Each reading is one record. Its themes are the capital letters other than X, ranked by their
occurrences, then their bars, then by which comes first. Sections are no phrases, so their last
notes stand in `meta.section_ends`, where no theme finder sees them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

import numpy as np

from transphrase.corpora.pop909 import song_folders, song_place
from transphrase.melody import Melody, Meter, Theme, Themes

CREDIT = "Hierarchical structure labels for POP909, Dai, Zhang and Dannenberg (2020)"
TERMS = "MIT"
Form = list[tuple[str, int]]
"""Each section's letter and its number of bars."""


def load(folder: Path) -> Iterator[Melody]:
    for song in song_folders(folder):
        forms = [_form(song / f"human_label{reading}.txt") for reading in (1, 2)]
        melody = _melody(song, forms)
        for reading, form in enumerate(forms, 1):
            yield _labelled(melody, form, f"reading{reading}")


def _form(path: Path) -> Form:
    sections = re.findall(r"([A-Za-z])(\d+)", path.read_text("utf-8"))
    return [(letter, int(bars)) for letter, bars in sections]


def _beats_in_bar(quarters: float, forms: list[Form]) -> int:
    """3 or 4, whichever ends the last sung section with the melody. No file states the metre.

    The shorter reading counts, since a slip such as C86 makes one too long.

    >>> [_beats_in_bar(quarters, [[("i", 4), ("A", 8), ("o", 4)]]) for quarters in (35, 47)]
    [3, 4]
    """
    sung = (dropwhile(lambda section: section[0].islower(), reversed(form)) for form in forms)
    return 3 if quarters < 3.3 * min(sum(bars for _, bars in form) for form in sung) else 4


def _melody(song: Path, forms: list[Form]) -> Melody:
    rows = np.array((song / "melody.txt").read_bytes().split(), dtype=np.int64).reshape(-1, 2)
    pitch, length = rows[:, 0], rows[:, 1] / 4
    onset, sounds = np.cumsum(length) - length, (pitch > 0) & (length > 0)
    end = (onset + length)[sounds][-1]
    beats = _beats_in_bar(end, forms)
    return Melody(
        f"pop909/{song.name}",
        pitch[sounds],
        onset[sounds],
        length[sounds],
        np.arange(0, end, beats),
        [Meter(0, beats, 4)],
        song_place(song.name),
    )


def _labelled(melody: Melody, form: Form, by: str) -> Melody:
    assert melody.meters
    sections = defaultdict(list)
    time, ends, beats = 0, [], melody.meters[0].numerator
    for letter, bars in form:
        start, stop = melody.onset.searchsorted((time, time + beats * bars)).tolist()
        time += beats * bars
        if start < stop:
            ends.append(stop - 1)
            sections[letter].append(((start, stop), bars))
    themes = [found for letter, found in sections.items() if letter.isupper() and letter != "X"]
    themes.sort(key=lambda found: (-len(found), -sum(bars for _, bars in found)))
    written = "".join(f"{letter}{bars}" for letter, bars in form)
    return replace(
        melody,
        meta=melody.meta | {"form": written, "section_ends": ends},
        themes=Themes([Theme([span for span, _ in found]) for found in themes], by),
    )
