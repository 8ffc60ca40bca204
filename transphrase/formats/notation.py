"""What every notation reader fills in, and how that becomes a melody.

Times here are ticks, so that tuplets add up exactly.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from transphrase.errors import InputError
from transphrase.formats.lines import find_track, names_melody, top_line
from transphrase.formats.options import ReadOptions
from transphrase.formats.repeats import Sign, Stretch, named_order, play_order
from transphrase.limits import check_notes, check_time
from transphrase.melody import Melody, Meter, Phrases

QUARTER = 2**7 * 3**3 * 5 * 7
WHOLE = 4 * QUARTER
REST = -1000
"""The pitch of a rest, far enough down to stay there when it is transposed."""
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
OWN_MARKS = "phrases"
"""The key in `Part.marks` of a format's own phrase marks, which count unasked."""

Signature = tuple[int, int] | None
"""A time signature, or None for free metre."""


@dataclass(slots=True)
class Part:
    """One staff or voice as written. Notes may overlap only where `polyphonic` is set."""

    name: str = ""
    onset: list[float] = field(default_factory=list)
    pitch: list[int] = field(default_factory=list)
    length: list[float] = field(default_factory=list)
    ties: set[int] = field(default_factory=set)
    """The notes that are tied to a following one."""
    barlines: list[float] = field(default_factory=list)
    meters: list[tuple[float, Signature]] = field(default_factory=list)
    marks: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By kind of mark, times such that the last note to start before each ends a phrase."""
    signs: list[Sign] = field(default_factory=list)
    sections: list[tuple[str, float]] = field(default_factory=list)
    order: list[str] = field(default_factory=list)
    """The sections' names in playing order."""
    order_has_repeats: bool = False
    """Whether the order already spells out what the repeat signs say."""
    end: float = 0
    polyphonic: bool = False
    sung: bool = False

    def add(self, onset: float, pitch: int, length: float, tied: bool = False) -> None:
        if tied:
            self.ties.add(len(self.pitch))
        self.onset.append(onset)
        self.pitch.append(pitch)
        self.length.append(length)

    @property
    def has_notes(self) -> bool:
        return any(pitch > REST // 2 for pitch in self.pitch)


def signature(numerator: int, denominator: int) -> tuple[int, int]:
    if not (0 < numerator <= 1024 and 0 < denominator <= 1024):
        raise InputError(f"{numerator}/{denominator} is not a time signature; correct it")
    return numerator, denominator


def alter_in_key(fifths: int, letter: str) -> int:
    """The sharps, or below 0 the flats, that a key signature gives a letter."""
    return (fifths - "FCGDAEB".index(letter) + 6) // 7


def key_name(fifths: int, minor: bool = False) -> str | None:
    """
    >>> key_name(-2), key_name(3, minor=True), key_name(9)
    ('Bb', 'F#m', None)
    """
    sharps, letter = divmod(fifths + (4 if minor else 1), 7)
    name = "FCGDAEB"[letter] + "#" * sharps + "b" * -sharps + "m" * minor
    return name if abs(fifths) <= 7 else None


def score_melody(
    parts: Sequence[Part], id: str, meta: dict[str, Any], options: ReadOptions, by: str
) -> Melody:
    """The melody of a score whose parts are listed from the top.

    It is the part that the user chose, else one named as the melody, else a sung one, else the top.
    """
    chosen = 0
    if options.track:
        chosen = find_track([part.name for part in parts], options.track)
    elif len(parts) > 1:
        ranks = [(p.has_notes, names_melody(p.name), p.sung) for p in parts]
        chosen = ranks.index(max(ranks))
    if len(parts) > 1:
        meta = meta | {"track": {"number": chosen + 1, "name": parts[chosen].name}}
    return part_melody(parts[chosen] if parts else Part(), id, meta, options, by)


def part_melody(part: Part, id: str, meta: dict[str, Any], options: ReadOptions, by: str) -> Melody:
    check_notes(len(part.pitch))
    check_time(part.end / QUARTER)
    if options.unfold:
        part = _rearranged(part, _playing_order(part))
    onset, pitch, length = _sounding(part)
    table = np.array((onset, length, pitch), dtype=np.float64)
    if min(pitch, default=0) <= REST // 2 or min(length, default=1) < 1:
        table = table.compress((table[2] > REST // 2) & (table[1] >= 1), axis=1)
    if not table.size:
        raise InputError("no pitched notes; there is no melody to read")
    pitches = table[2].astype(np.int64)
    if (pitches >> 7).any():
        raise InputError("a note lies outside the MIDI range; check its octave")
    onsets, durations = np.rint(table[:2]) / QUARTER
    stop = float(table[0, -1] + table[1, -1]) - 1
    bars = [time for time in _downbeats(part) if time < stop]
    phrases = None
    if marks := part.marks.get(options.phrases or OWN_MARKS):
        before = table[0].searchsorted([mark - 1 for mark in marks]).tolist()
        ends = sorted({count - 1 for count in before if count} | {len(pitches) - 1})
        phrases = Phrases(ends, options.phrases or by)
    return Melody(
        id,
        pitches,
        onsets,
        durations,
        np.array(bars) / QUARTER if bars else None,
        _meter_changes(part, stop) or None,
        meta,
        phrases,
    )


def _sounding(part: Part) -> tuple[list[float], list[int], list[float]]:
    """The notes with ties merged, as one line. A merged note stays behind with no length."""
    onset, pitch, length = part.onset, part.pitch, part.length.copy()
    if part.polyphonic:
        held: dict[tuple[int, int], int] = {}
        for note in sorted(range(len(onset)), key=onset.__getitem__) if part.ties else ():
            head = held.pop((pitch[note], round(onset[note])), note)
            if head != note:
                length[head], length[note] = length[head] + length[note], 0
            if note in part.ties:
                held[pitch[note], round(onset[head] + length[head])] = head
        real = [i for i, value in enumerate(length) if value > 0 and pitch[i] > REST // 2]
        onset = [round(onset[i]) for i in real]
        pitch, length = [pitch[i] for i in real], [round(length[i]) for i in real]
        line = top_line(onset, pitch, length)
        room = [onset[b] - onset[a] for a, b in pairwise(line)] + [float("inf")]
        lengths = [min(length[i], most) for i, most in zip(line, room, strict=False)]
        return [onset[i] for i in line], [pitch[i] for i in line], lengths
    for note in sorted(part.ties, reverse=True):
        if (
            note + 1 < len(pitch)
            and pitch[note + 1] == pitch[note]
            and abs(onset[note] + length[note] - onset[note + 1]) < 1
        ):
            length[note], length[note + 1] = length[note] + length[note + 1], 0
    return onset, pitch, length


def _meter_changes(part: Part, stop: float) -> list[Meter]:
    changes: list[Meter] = []
    for time, value in dict(part.meters).items():
        if value and time < stop and (not changes or changes[-1][1:] != value):
            changes.append(Meter(round(time) / QUARTER, *value))
    return changes


def _downbeats(part: Part) -> list[int]:
    """Barlines less those that only split a bar or open a pickup, plus those left unwritten."""
    end = round(part.end)
    written = sorted(set(map(round, part.barlines)) - {0})
    edges = [0, *(time for time in written if time < end), end]
    sections = {round(sign.time) for sign in part.signs}
    meters = [(round(time), value and WHOLE * value[0] // value[1]) for time, value in part.meters]
    meters.reverse()
    bars: list[int] = []
    full, filled = None, 0
    for start, stop in pairwise(edges):
        while meters and meters[-1][0] <= start:
            full = meters.pop()[1]
        length, before, filled = stop - start, filled, 0
        if length == full:
            bars.append(start)
        elif not full:
            if start or (len(edges) > 2 and length >= edges[2] - stop):
                bars.append(start)
        elif length > full:
            check_notes(len(bars) + length // full)
            whole_bars = length % full == 0 or length > 2 * full or not written
            first = length % full if whole_bars and not start and stop < end else start
            bars.extend(range(first, stop, full) if whole_bars else (start,))
        elif before and before + length <= full:
            filled = (before + length) % full
        elif stop == end or (start and (start not in sections or stop in sections)):
            bars.append(start)
            filled = length
    return bars


def _playing_order(part: Part) -> list[Stretch]:
    if not (part.order and part.sections):
        return play_order(part.signs, part.end)
    stretches = named_order(part.sections, part.order, part.end)
    if part.order_has_repeats:
        return stretches
    played = []
    for start, stop in stretches:
        inside = [
            sign._replace(time=sign.time - start)
            for sign in part.signs
            if start < sign.time < stop or sign.time == (stop if sign.kind == "stop" else start)
        ]
        played += [(a + start, b + start) for a, b in play_order(inside, stop - start)]
    return played


def _rearranged(part: Part, stretches: Sequence[Stretch]) -> Part:
    """The part with these stretches of its time laid end to end."""
    new = Part(part.name, polyphonic=part.polyphonic)
    notes = sorted(range(len(part.onset)), key=part.onset.__getitem__)
    onsets, barlines = sorted(part.onset), sorted(part.barlines)
    sections = sorted(sign.time for sign in part.signs)
    for start, stop in stretches:
        shift = new.end - start
        for i in notes[bisect_left(onsets, start - 0.5) : bisect_left(onsets, stop - 0.5)]:
            new.add(part.onset[i] + shift, part.pitch[i], part.length[i], i in part.ties)
        check_notes(max(len(new.pitch), len(new.barlines)))
        new.barlines += _moved(barlines, start, stop, shift)
        new.signs += [Sign(time, "double") for time in _moved(sections, start, stop, shift)]
        for kind, times in part.marks.items():
            new.marks[kind] += _moved(sorted(times), start, stop, shift)
        new.meters += [(new.end, value) for time, value in part.meters if time <= start][-1:]
        new.meters += [(time + shift, value) for time, value in part.meters if start < time < stop]
        new.end += stop - start
    check_time(new.end / QUARTER)
    return new


def _moved(times: Sequence[float], start: float, stop: float, shift: float) -> list[float]:
    inside = times[bisect_right(times, start + 0.5) : bisect_right(times, stop + 0.5)]
    return [time + shift for time in inside]
