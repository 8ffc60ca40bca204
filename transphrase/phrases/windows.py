"""Melodies as padded batches of windows, and per-note results put back together.

A window's padding depends on its own length alone, and only windows of one padded length share a
batch. So no result depends on a melody's neighbours.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transphrase.cores import thread_map
from transphrase.melody import Bools, Floats, Ints, Melody
from transphrase.metre import bar_places, meter_indices

WHOLE_BATCH_NOTES = 16_384
EARLY_QUARTERS = 0.06
"""A note played this far ahead of a downbeat still belongs to it."""


class Window(NamedTuple):
    melody: int
    start: int
    stop: int


class Notes(NamedTuple):
    """Columns of shape (windows, notes). Padding repeats the last note."""

    pitch: Floats
    onset: Floats
    duration: Floats
    inter_onset: Floats
    bar: Floats
    position: Floats
    bar_length: Floats
    """0 where the melody has no bars."""
    numerator: Floats
    """0 where the melody has no metre."""
    denominator: Floats
    real: Bools
    size: Ints
    """With the two below, of shape (windows, 1): the notes in, before and after the window."""
    before: Ints
    after: Ints


class NoteTable:
    """The notes of many melodies in a row, from which batches are cut."""

    def __init__(self, melodies: Sequence[Melody], with_bars: bool = True) -> None:
        self.sizes = np.array([len(melody) for melody in melodies])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.columns = columns = np.zeros((9, self.sizes.sum()))
        for row, name in enumerate(("pitch", "onset", "duration")):
            np.concatenate([getattr(melody, name) for melody in melodies], out=columns[row])
        last = self.starts + self.sizes - 1
        columns[3, :-1] = np.diff(columns[1])
        columns[3, last] = columns[2, last]
        for melody, start in zip(melodies if with_bars else (), self.starts.tolist(), strict=False):
            own = columns[:, start : start + len(melody)]
            if places := bar_places(melody, EARLY_QUARTERS):
                own[4], own[5], own[6] = places
            if melody.meters and len(melody.meters) == 1:
                _, own[7], own[8] = melody.meters[0]
            elif melody.meters:
                own[7:] = np.array(melody.meters)[meter_indices(melody, melody.onset), 1:].T

    def places(self, windows: Sequence[Window]) -> Ints:
        """Where in the row each cell of these windows' batch comes from."""
        melody, start, stop = np.array(windows).T[:, :, None]
        steps = np.arange(padded_length(int((stop - start).max())))
        places: Ints = self.starts[melody] + np.minimum(start + steps, stop - 1)
        return places

    def batch(self, windows: Sequence[Window]) -> Notes:
        melody, start, stop = np.array(windows).T[:, :, None]
        cells = self.columns.take(self.places(windows), axis=1)
        real = np.arange(cells.shape[2]) < stop - start
        return Notes._make((*cells, real, stop - start, start, self.sizes[melody] - stop))


def padded_length(notes: int) -> int:
    """
    >>> [padded_length(notes) for notes in (1, 8, 9, 70, 130)]
    [8, 8, 16, 72, 144]
    """
    step = 8 if notes <= 96 else 16 if notes <= 320 else 2 ** (notes.bit_length() - 3)
    return -(-notes // step) * step


def batches(windows: Sequence[Window], size: Callable[[int], int]) -> Iterator[list[Window]]:
    """Group windows of one padded length, at most `size(length)` at a time, in even groups."""
    by_length = defaultdict(list)
    for window in windows:
        by_length[padded_length(window.stop - window.start)].append(window)
    for length, alike in by_length.items():
        groups = -(-len(alike) // max(size(length), 1))
        yield from (alike[group::groups] for group in range(groups))


def covering(melody: int, notes: int, size: int) -> dict[Window, tuple[int, int]]:
    """Overlapping windows, each with the notes it decides: none near an edge that it cuts.

    >>> {window[1:]: decided for window, decided in covering(0, 100, 64).items()}
    {(0, 64): (0, 50), (36, 100): (50, 100)}
    """
    if notes <= size:
        return {Window(melody, 0, notes): (0, notes)}
    hops = -(-(notes - size) // (size * 2 // 3))
    starts = [hop * (notes - size) // hops for hop in range(hops + 1)]
    cuts = [0, *((a + b + size) // 2 for a, b in pairwise(starts)), notes]
    return {Window(melody, at, at + size): (cuts[k], cuts[k + 1]) for k, at in enumerate(starts)}


def per_note(
    melodies: Sequence[Melody],
    compute: Callable[[Notes], NDArray[Any]],
    window_notes: int,
    batch_notes: int,
    with_bars: bool = True,
) -> list[NDArray[Any]]:
    """Run `compute`, whose result has shape (windows, notes, ...), and give it by melody."""
    table = NoteTable(melodies, with_bars)
    decided: dict[Window, tuple[int, int]] = {}
    for index, melody in enumerate(melodies):
        decided |= covering(index, len(melody), window_notes)
    groups = list(batches(list(decided), lambda length: batch_notes // length))
    results = thread_map(lambda group: compute(table.batch(group)), groups)
    values = np.empty((table.columns.shape[1], *results[0].shape[2:]), results[0].dtype)
    for group, result in zip(groups, results, strict=True):
        low, high = np.array([decided[window] for window in group]).T[:, :, None]
        note = np.array([window.start for window in group])[:, None] + np.arange(result.shape[1])
        kept = (low <= note) & (note < high)
        values[table.places(group)[kept]] = result[kept]
    return [values[start:stop] for start, stop in pairwise([*table.starts.tolist(), len(values)])]


def per_whole_melody(
    melodies: Sequence[Melody], compute: Callable[[Notes], NDArray[Any]], with_bars: bool = True
) -> list[NDArray[Any]]:
    """`per_note` for a method whose cost is linear, and so needs no windows."""
    return per_note(melodies, compute, max(map(len, melodies)), WHOLE_BATCH_NOTES, with_bars)
