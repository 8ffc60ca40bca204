"""The record: one melody with its layers of labels.

Pitches are MIDI numbers, times are quarter notes and notes are counted from 0. Constructors trust
their arguments; `transphrase.records` validates, once, at the edge.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Span = tuple[int, int]

TIME_EPSILON = 1e-4
"""Times closer than this many quarter notes are one time."""


class Meter(NamedTuple):
    time: float
    numerator: int
    denominator: int

    @property
    def bar_quarters(self) -> float:
        return 4 * self.numerator / self.denominator


@dataclass(frozen=True, slots=True)
class Phrases:
    """`ends` holds the index of each phrase's last note; `extra` holds any other fields."""

    ends: list[int]
    by: str | None = None
    confidence: list[float] | None = None
    labels: list[str] | None = None
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Theme:
    """A theme's occurrences, as half-open note ranges that do not overlap."""

    spans: list[Span]
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Themes:
    """Themes, best first."""

    ranked: list[Theme]
    by: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Melody:
    """One entry per sounding note, in time order. Change one with `dataclasses.replace`."""

    id: str
    pitch: Ints
    onset: Floats
    duration: Floats
    bars: Floats | None = None
    meters: list[Meter] | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    phrases: Phrases | None = None
    themes: Themes | None = None
    extra: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.pitch)

    @property
    def offset(self) -> Floats:
        """The time at which each note stops."""
        return self.onset + self.duration

    @property
    def inter_onset(self) -> Floats:
        """The time from each note's start to the next one's; the last note's own length."""
        return np.append(self.onset[1:] - self.onset[:-1], self.duration[-1])

    @property
    def rest_after(self) -> Floats:
        """The silence after each note."""
        gap = self.inter_onset - self.duration
        return np.where(gap > TIME_EPSILON, gap, 0.0)

    def section(self, start: int, stop: int) -> "Melody":
        """The notes from `start` to `stop`, at their own times and without labels."""
        notes = self.pitch[start:stop], self.onset[start:stop], self.duration[start:stop]
        return Melody(self.id, *notes, self.bars, self.meters, self.meta)

    @property
    def title(self) -> str:
        """The first line of the title, or failing that the id."""
        return str(self.meta.get("title") or "").strip().partition("\n")[0] or self.id

    def same_notes(self, other: "Melody") -> bool:
        """Whether labels made for one melody apply, index by index, to the other."""
        return np.array_equal(self.pitch, other.pitch) and bool(
            np.abs(self.onset - other.onset).max() <= 10 * TIME_EPSILON
        )


def phrase_spans(ends: Sequence[int]) -> list[Span]:
    """Turn last-note indices into half-open note ranges.

    >>> phrase_spans([3, 8, 11])
    [(0, 4), (4, 9), (9, 12)]
    """
    return list(pairwise([0, *(end + 1 for end in ends)]))


def form_letter(label: str) -> str:
    """A phrase's label without its primes, or the count that stands for many.

    >>> form_letter("B''"), form_letter("A'12")
    ('B', 'A')
    """
    return label.rstrip("'0123456789")


def phrase_ends(is_end: Sequence[bool] | Bools) -> list[int]:
    """Turn one flag per note into last-note indices. The last note always ends a phrase.

    >>> phrase_ends([False, True, False, False])
    [1, 3]
    """
    return [*np.flatnonzero(is_end[:-1]).tolist(), len(is_end) - 1]


def end_flags(ends: Sequence[int]) -> Bools:
    """Turn last-note indices into one flag per note.

    >>> end_flags([1, 3]).tolist()
    [False, True, False, True]
    """
    flags = np.zeros(ends[-1] + 1, dtype=np.bool_)
    flags[list(ends)] = True
    return flags


def flag_spans(flags: Bools, cuts: Sequence[int] = ()) -> list[Span]:
    """The runs of flagged notes, also cut before each note in `cuts`.

    >>> flag_spans(np.array([True, True, False, True, True]), cuts=[4])
    [(0, 2), (3, 4), (4, 5)]
    """
    edges = sorted({0, len(flags), *cuts, *(np.flatnonzero(flags[1:] != flags[:-1]) + 1).tolist()})
    return [(start, stop) for start, stop in pairwise(edges) if flags[start]]


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """
    >>> without_overlaps([(0, 4), (2, 6), (4, 8)])
    [(0, 4), (4, 8)]
    """
    kept: list[Span] = []
    for span in sorted(spans):
        if not kept or span[0] >= kept[-1][1]:
            kept.append(span)
    return kept


def in_lots(melodies: Iterable[Melody], notes: int = 60_000) -> Iterator[list[Melody]]:
    """The melodies in lots of about this many notes, to bound the memory that work needs."""
    lot, size = [], 0
    for melody in melodies:
        lot.append(melody)
        size += len(melody)
        if size >= notes:
            yield lot
            lot, size = [], 0
    if lot:
        yield lot
