"""A song bar by bar, as the section network sees it, and that network's opinion of each note.

The network follows how sections open, close and come again. It knows songs, so it is not asked
about a melody without bars, a short tune or a long movement.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from transphrase.melody import Bools, Floats, Ints, Melody
from transphrase.metre import bar_places
from transphrase.models import Arrays
from transphrase.models.runtime import Trained
from transphrase.tonality import SCALE_FITS

LEAST_BARS, MOST_BARS = 32, 256
SLOTS = 16
BAR_FEATURES, LIKENESSES = 32, 6
_RINGING_SLOTS = 6
"""A pitch is compared for this long after its onset, however long it is held."""
_KEY_CHANGES = (1, 2, 3)
"""The semitones by which a song is lifted for its last choruses."""
_DEGREES = (0, 2, 4, 7, 9)
_CADENCE_SLOT = 9
"""A section's last pitch has come by this slot of its bar, and the next one's pickup has not."""


class Grid(NamedTuple):
    cells: Ints
    """(bars, slots, 2): the pitch that starts in a slot, from 1, and whether any note sounds."""
    bar: Ints
    """For each note, its row."""


def grid(melody: Melody) -> Grid | None:
    """None for a melody that is not laid out as a song is."""
    if not (places := bar_places(melody)):
        return None
    slot = np.rint(SLOTS * (places.bar + places.position / places.length)).astype(np.int64)
    slot = np.maximum.accumulate(slot - slot[0] // SLOTS * SLOTS)
    bars = int(slot[-1]) // SLOTS + 1
    if not LEAST_BARS <= bars <= MOST_BARS:
        return None
    held = np.rint(SLOTS * melody.duration / places.length).clip(1, 4 * SLOTS)
    cells = np.zeros((bars * SLOTS, 2), np.int64)
    cells[slot, 0], cells[slot, 1] = melody.pitch + 1, slot + held
    cells[:, 1] = np.maximum.accumulate(cells[:, 1]) > np.arange(len(cells))
    return Grid(cells.reshape(bars, SLOTS, 2), slot // SLOTS)


def inputs(cells: Ints) -> Arrays:
    """For one song: `bars` of shape (bars, features), and two stacks of shape (3, bars, bars).

    `alike` compares bars by pitch, rhythm and contour. `akin` allows for a looser rhythm, another
    second half, and a change of key.
    """
    pitch, sounds = cells[:, :, 0], cells[:, :, 1]
    size, starts, slots = len(cells), pitch > 0, np.arange(pitch.size).reshape(pitch.shape)
    latest = np.maximum.accumulate(np.where(starts, slots, -4 * SLOTS).ravel()).reshape(pitch.shape)
    age, heard, line = slots - latest, pitch.take(latest.clip(0)), pitch[starts]
    steps = np.zeros_like(pitch)
    steps[starts] = np.rint(np.diff(line, prepend=line[0]).clip(-5, 5) * 7 / 12) + 4
    pitches = np.unique(line)
    ringing = (heard * (age < _RINGING_SLOTS))[:, :, None]
    roll = ringing == pitches
    lifted = np.max([_dice(roll, ringing == pitches + lift) for lift in _KEY_CHANGES], axis=0)
    halves = roll.reshape(size, 2, SLOTS // 2, -1)
    akin = np.stack((_dice(halves.any(axis=2)), _dice(halves[:, 0]), np.maximum(lifted, lifted.T)))
    alike = np.stack(
        (
            _dice(roll),
            _dice(starts),
            _dice(steps.reshape(size, -1, 2).max(axis=2)[:, :, None] == np.arange(1, 8)),
        )
    )
    notes, height = starts.sum(axis=1), starts * (pitch - line.mean()) / (line.std() + 1)
    # Classes are counted from the last note, so that a tie between scales falls alike in every key.
    tonic = line[-1] + (SCALE_FITS @ np.bincount((line - line[-1]) % 12, minlength=12)).argmax()
    columns = (
        starts.reshape(size, -1, 2).sum(axis=2),
        sounds.reshape(size, 4, -1).mean(axis=2),
        np.log1p(age[:, 3::4].clip(0, 4 * SLOTS)) / 2 - 1,
        *(notes / 6, notes > 0, np.arange(size) / size, (notes > 0).cumsum() / (notes > 0).sum()),
        *(height.sum(axis=1) / (notes + 0.1), height.max(axis=1), height.min(axis=1)),
        (heard[:, _CADENCE_SLOT, None] - tonic) % 12 == _DEGREES,
        alike.max(axis=2).T,
        np.log1p((alike[0] > 0.7).sum(axis=1)),
    )
    return {"bars": np.column_stack(columns).astype(np.float32), "alike": alike, "akin": akin}


def _dice(marks: Bools, moved: Bools | None = None) -> NDArray[np.float32]:
    """The share of their marks that two different bars have in common, the second maybe moved."""
    rows = marks.reshape(len(marks), -1).astype(np.float32)
    others = rows if moved is None else moved.reshape(rows.shape).astype(np.float32)
    sizes = rows.sum(axis=1)
    shared: NDArray[np.float32] = 2 * (rows @ others.T) / (sizes[:, None] + sizes + 1)
    np.fill_diagonal(shared, 0)
    return shared


def opinion(melody: Melody, trained: Trained) -> Floats | None:
    """For each note of a song, the probability that it is in the main theme."""
    if not (song := grid(melody)):
        return None
    batch = {name: array[None] for name, array in inputs(song.cells).items()}
    by_bar = trained.run(batch | {"real": np.ones((1, len(song.cells)), np.float32)})[0]
    return np.asarray(by_bar[song.bar], np.float64)
