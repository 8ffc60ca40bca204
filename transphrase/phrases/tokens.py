"""Small categorical features, as rows of one embedding table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transphrase.melody import Floats
from transphrase.phrases.windows import Notes
from transphrase.tonality import SCALE_FITS

Column = NDArray[Any]
Tokens = NDArray[np.int32]

BAR_PARTS = 24
METERS = (
    *((count, 4) for count in (2, 3, 4, 5, 6)),
    *((count, 8) for count in (3, 4, 5, 6, 9)),
    *((count, 2) for count in (2, 3, 4, 6)),
    *((count, 1) for count in (3, 4)),
)
METER_KINDS = len(METERS) + 2
_METER_KIND = np.ones((18, 18))
_METER_KIND[0, 0] = 0
_METER_KIND[tuple(zip(*METERS, strict=True))] = np.arange(2, METER_KINDS)


def meter_kind(notes: Notes) -> Floats:
    """0 for no metre, 1 for a rare one, then one number for each of `METERS`."""
    count, unit = (np.minimum(column, 17).astype(np.intp) for column in notes[7:9])
    kind: Floats = _METER_KIND[count, unit]
    return kind


def log_bin(ratio: Column, per_octave: float) -> Column:
    """Five bins to the octave keep plain, dotted and triplet lengths apart, each near a centre."""
    bins: Column = np.rint(np.log2(np.maximum(ratio, 1e-6)) * per_octave)
    return bins


def cyclic(values: Column, period: int) -> Column:
    whole = np.rint(values)
    remainder: Column = whole - period * np.floor(whole / period)
    return remainder


def following(column: Column) -> Column:
    return np.concatenate((column[:, 1:], column[:, -1:]), axis=1)


def preceding(column: Column) -> Column:
    return np.concatenate((column[:, :1], column[:, :-1]), axis=1)


def masked_median(column: Column, notes: Notes) -> Column:
    ordered = np.sort(np.where(notes.real, column, np.inf), axis=1)
    return np.take_along_axis(ordered, notes.size // 2, axis=1)


def pulse_of(notes: Notes) -> Column:
    """Each window's median time between onsets, which is never zero."""
    pulse: Column = np.maximum(masked_median(notes.inter_onset, notes), 1e-3)
    return pulse


def scale_degrees(notes: Notes) -> tuple[Column, Column]:
    """Each note's semitones above the tonic of the best major scale, and its pitch class's share.

    Classes are counted from the last note, so that a tie between scales falls alike in every key.
    """
    classes = (notes.pitch - notes.pitch[:, -1:]).astype(np.intp) % 12
    cells = classes + 12 * np.arange(len(classes))[:, None]
    counts = np.bincount(cells[notes.real], minlength=12 * len(classes)).reshape(-1, 12)
    tonic = (counts @ SCALE_FITS.T).argmax(axis=1)[:, None]
    return (classes - tonic) % 12, counts.take(cells) / notes.size


class Vocabulary:
    """Features by name, each with its lowest and highest value. Row 0 means unknown."""

    def __init__(self, ranges: Mapping[str, tuple[int, int]]) -> None:
        self.names = list(ranges)
        self._low, self._high = np.array(list(ranges.values()), np.float32).T[:, :, None, None]
        self.sizes = (self._high - self._low + 1).astype(np.int32).ravel()
        self.firsts = np.cumsum(self.sizes) - self.sizes + 1
        self.rows = int(self.sizes.sum()) + 1

    def encode(self, values: Mapping[str, Column | float], real: Column) -> Tokens:
        """Rows of shape (windows, notes, features). Values are clipped, and NaN is unknown."""
        cells = np.empty((len(self.names), *real.shape), np.float32)
        for cell, name in zip(cells, self.names, strict=True):
            cell[...] = values[name]
        np.clip(cells, self._low, self._high, out=cells)
        cells += (self.firsts[:, None, None] - self._low).astype(np.float32)
        cells *= real
        return np.fmax(cells, 0, out=cells).transpose(1, 2, 0).astype(np.int32, order="C")
