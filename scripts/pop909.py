"""POP909's MIDI files beside their two references for the bars."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scripts.corpora import Corpora
from transphrase.corpora import Split
from transphrase.melody import Floats, Ints, Melody, Theme
from transphrase.metre import bar_places


class Song(NamedTuple):
    path: Path
    downbeat_seconds: Floats
    """From `beat_midi.txt`, which a program made."""
    written: Melody
    """The melody as the structure labels have it, in bars."""


def songs(corpora: Corpora, split: Split) -> Iterator[Song]:
    for written in corpora.part("pop909-structure", split)[::2]:
        folder = corpora.folder("pop909") / written.id[-3:]
        beats = np.loadtxt(folder / "beat_midi.txt")
        yield Song(folder / f"{folder.name}.mid", beats[beats[:, 2] > 0, 0], written)


def aligned(pitch: Ints, other: Ints) -> tuple[Ints, Ints]:
    """The indices of the notes that two versions of a melody share, in runs of four or more."""
    blocks = SequenceMatcher(None, pitch.tolist(), other.tolist(), False).get_matching_blocks()
    pairs = [(a + k, b + k) for a, b, size in blocks if size >= 4 for k in range(size)]
    own, others = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return own, others


def written_downbeats(pitch: Ints, onset: Floats, written: Melody) -> Floats:
    """For each note that `written` has too, the time of its bar's start according to `written`."""
    places = bar_places(written)
    assert places
    own, others = aligned(pitch, written.pitch)
    return onset[own] - places.position[others]


def from_midi(corpora: Corpora, split: Split) -> list[Melody]:
    """The melodies as read from the MIDI files, with the structure labels' themes moved over."""
    raw = {melody.id: melody for melody in corpora.part("pop909", split)}
    moved = []
    for written in corpora.part("pop909-structure", split):
        assert written.themes
        melody = raw[written.id]
        own, others = aligned(melody.pitch, written.pitch)
        place = np.append(own, len(melody))
        ranked = [
            Theme([(a, b) for a, b in place[others.searchsorted(theme.spans)].tolist() if a < b])
            for theme in written.themes.ranked
        ]
        moved.append(replace(melody, themes=replace(written.themes, ranked=ranked)))
    return moved
