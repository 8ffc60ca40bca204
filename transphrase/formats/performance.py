"""From written parts to a sounding melody: ties, repeats, the top line, bars and phrases."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from transphrase.errors import InputError
from transphrase.formats.lines import find_track, names_melody, top_line
from transphrase.formats.notation import OWN_MARKS, QUARTER, REST, Part, bar_ticks
from transphrase.formats.options import ReadOptions
from transphrase.formats.repeats import Sign, Stretch, named_order, play_order
from transphrase.limits import check_notes, check_time
from transphrase.melody import Melody, Meter, Phrases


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
    meters = [(round(time), value and int(bar_ticks(value))) for time, value in part.meters]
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
