"""A melody as it would be written: measures of spelt notes and rests with plain values.

Times are in 48ths of a quarter note. A time that is no sixty-fourth or triplet is rounded to a
thirty-second.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transphrase.formats.notation import SEMITONES
from transphrase.limits import check_notes
from transphrase.melody import Floats, Melody
from transphrase.metre import meter_indices
from transphrase.tonality import major_tonic

TICKS = 48
FREE_MEASURE = 8 * TICKS
"""Music without bars is cut about this often, by barlines that do not show."""
_VALUES = sorted(
    ((TICKS * 2.0**power * (2 - 0.5**dots), dots) for power in range(-5, 4) for dots in (0, 1)),
    reverse=True,
)


class Spelling(NamedTuple):
    letter: str
    alter: int
    octave: int


@dataclass
class Event:
    time: int
    ticks: int
    dots: int
    is_triplet: bool
    note: int | None
    """The melody's note that this is, or is a part of; None for a rest."""
    spelling: Spelling | None
    is_first: bool
    is_last: bool
    """Whether it starts, and ends, its note; otherwise it is tied."""
    opens_phrase: bool = False
    closes_phrase: bool = False

    @property
    def written_quarters(self) -> Fraction:
        return Fraction(self.ticks, TICKS) * (Fraction(3, 2) if self.is_triplet else 1)


class Measure(NamedTuple):
    start: int
    stop: int
    meter: tuple[int, int] | None
    is_new_meter: bool
    events: list[Event]

    def beams(self) -> list[list[Event]]:
        """The events in runs that share a beam: short notes of one beat and one phrase."""
        count, unit = self.meter or (4, 4)
        beat = 3 * TICKS // 2 if unit == 8 and count % 3 == 0 else TICKS
        runs: list[list[Event]] = []
        for event in self.events:
            last = runs[-1][-1] if runs else None
            if (
                last
                and all(e.spelling and e.written_quarters < 1 for e in (last, event))
                and self._beat(last, beat) == self._beat(event, beat)
                and not last.closes_phrase
            ):
                runs[-1].append(event)
            else:
                runs.append([event])
        return runs

    def _beat(self, event: Event, beat: int) -> int:
        return (event.time - (self.start or self.stop)) // beat


class Score(NamedTuple):
    fifths: int
    is_minor: bool
    is_low: bool
    has_bars: bool
    has_pickup: bool
    measures: list[Measure]


def origin(melody: Melody, trim: bool = False) -> float:
    """The time that becomes 0: zero itself, unless the beats lie off it or notes before it.

    With `trim`, the start of the first note's bar.
    """
    first = float(melody.onset[0])
    bars = melody.bars if melody.bars is not None and len(melody.bars) else None
    anchor = first if bars is None else float(bars[0])
    if trim:
        return first if bars is None or first < anchor else float(bars[bars <= first + 1e-6][-1])
    # Only a MIDI file's beats can lie a fixed way off its quarter notes.
    start = anchor % 1 if melody.meta.get("bars_from") in ("estimated", "none") else 0.0
    return start + min(float(np.floor(first - start)), 0.0)


def grid_ticks(times: Floats) -> list[int]:
    ticks = np.rint(times * TICKS)
    is_exact = (abs(times * TICKS - ticks) < 0.25) & ((ticks % 2 == 0) | (ticks % 3 == 0))
    exact: list[int] = np.where(is_exact, ticks, 6 * np.rint(times * 8)).astype(np.int64).tolist()
    return exact


def bar_edges(melody: Melody, start: float, end: int) -> list[tuple[int, tuple[int, int] | None]]:
    """Each downbeat from time `start` on, in ticks and up to `end`, with its bar's signature."""
    if melody.bars is None or len(melody.bars) < (1 if melody.meters else 2):
        return []
    edges = sorted(set(grid_ticks(melody.bars - start)))
    if len(edges) < 2 and not melody.meters:
        return []
    if melody.meters:
        which = meter_indices(melody, np.array(edges) / TICKS + start + 0.07)
        meters = [melody.meters[index][1:] for index in which]
    else:
        meters = [signature_of(b - a) for a, b in pairwise(edges)]
        meters.append(meters[-1])
    first, last = (max(4 * TICKS * count // unit, 3) for count, unit in (meters[0], meters[-1]))
    check_notes(max(edges[0] // first, (end - edges[-1]) // last))
    before = [(time, meters[0]) for time in range(edges[0] % first, edges[0], first)]
    after = [(time, meters[-1]) for time in range(edges[-1] + last, end, last)]
    return [
        edge for edge in (*before, *zip(edges, meters, strict=True), *after) if 0 <= edge[0] < end
    ]


def signature_of(ticks: int) -> tuple[int, int]:
    """
    >>> signature_of(144), signature_of(24)
    ((3, 4), (1, 8))
    """
    unit = next((unit for unit in (4, 8, 16, 32) if ticks * unit % (4 * TICKS) == 0), 64)
    return max(round(ticks * unit / (4 * TICKS)), 1), unit


def engrave(melody: Melody, trim: bool = False) -> Score:
    start = origin(melody, trim)
    onsets, offsets = grid_ticks(melody.onset - start), grid_ticks(melody.offset - start)
    for note in range(1, len(onsets)):
        onsets[note] = onsets[note] if onsets[note] > onsets[note - 1] else onsets[note - 1] + 3
    offsets = [
        min(stop if stop > time else time + 6, following)
        for time, stop, following in zip(onsets, offsets, [*onsets[1:], 2**62], strict=True)
    ]
    edges = bar_edges(melody, start, offsets[-1])
    has_bars, has_pickup = bool(edges), bool(edges and edges[0][0])
    if has_pickup:
        edges.insert(0, (0, edges[0][1]))
    if not has_bars:
        edges = [(0, None)]
        for time in onsets:
            edges += [(time, None)] * (time - edges[-1][0] >= FREE_MEASURE)
    starts = [time for time, _ in edges]
    measures = [
        Measure(time, stop, meter, not index or meter != edges[index - 1][1], [])
        for index, ((time, meter), stop) in enumerate(
            zip(edges, [*starts[1:], offsets[-1]], strict=True)
        )
    ]
    tonic = major_tonic(melody)
    fifths = (tonic * 7 + 5) % 12 - 5
    ends = set(melody.phrases.ends) if melody.phrases else set()
    time = 0
    for note, pitch in enumerate(melody.pitch.tolist()):
        for index, low, high, spelling in (
            (None, time, onsets[note], None),
            (note, onsets[note], offsets[note], spell(pitch, fifths)),
        ):
            while low < high:
                measure = measures[bisect_right(starts, low) - 1]
                for ticks, dots, is_triplet in _values(min(high, measure.stop) - low):
                    event = Event(
                        low,
                        ticks,
                        dots,
                        is_triplet,
                        index,
                        spelling,
                        low == onsets[note],
                        low + ticks == high,
                    )
                    if spelling and ends:
                        event.opens_phrase = event.is_first and (not note or note - 1 in ends)
                        event.closes_phrase = event.is_last and note in ends
                    measure.events.append(event)
                    low += ticks
        time = offsets[note]
    is_minor = (melody.pitch[-1] - tonic) % 12 == 9
    return Score(
        fifths, bool(is_minor), bool(np.median(melody.pitch) < 56), has_bars, has_pickup, measures
    )


def spell(pitch: int, fifths: int) -> Spelling:
    """The spelling nearest the key on the line of fifths: in C, from E flat to G sharp.

    >>> [tuple(spell(*case)) for case in ((61, 0), (61, -4), (60, 6))]
    [('C', 1, 4), ('D', -1, 4), ('B', 1, 3)]
    """
    place = (pitch * 7 - fifths + 3) % 12 + fifths - 3
    alter, index = divmod(place + 1, 7)
    letter = "FCGDAEB"[index]
    return Spelling(letter, alter, (pitch - alter - SEMITONES[letter]) // 12 - 1)


def _values(ticks: int) -> Iterator[tuple[int, int, bool]]:
    """Tied values that add up to `ticks`: each one's ticks, dots and whether it is a triplet's."""
    triplets = (
        value for value in (64, 32, 16, 8, 4, 2, 1) if value <= ticks and (ticks - value) % 3 == 0
    )
    odd = max(triplets, key=lambda value: math.gcd(ticks - value, 192), default=0)
    left = float(ticks - odd)
    for value, dots in _VALUES:
        while left >= value and value % 3 == 0:
            left -= value
            yield int(value), dots, False
    if odd:
        yield odd, 0, True
