"""The bytes of a MIDI file as tracks of notes. symusic parses each chunk's events."""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import symusic

from transphrase.errors import InputError
from transphrase.limits import MAX_MIDI_BYTES, check_notes, check_size, check_time
from transphrase.melody import Floats, Ints, Meter

_NAME = re.compile(rb"\x00\xff\x03([\x01-\x7f])")
_STATUS_AFTER_SYSEX = re.compile(rb"\xf0[\x00-\x7f]+\xf7[\x80-\xff]{0,3}[\x00-\x7f]{2}")
_EVENT_START = re.compile(rb"([\x80-\xff]*[\x00-\x7f])(\xff.|[\x80-\xfe])?", re.DOTALL)
_QUANTITY = re.compile(rb"[\x80-\xff]{0,3}[\x00-\x7f]")
_DAMAGED = "the MIDI file is damaged or cut short; copy or export it again"


class Track(NamedTuple):
    """One channel of one chunk, in onset order and in the file's quarter notes."""

    name: str
    program: int
    is_drum: bool
    onset: Floats
    duration: Floats
    pitch: Ints

    def only(self, notes: Any) -> "Track":
        """The track with the notes that an index, a slice or a mask selects."""
        return Track(*self[:3], self.onset[notes], self.duration[notes], self.pitch[notes])

    def retimed(self, retime: Callable[[Floats], Floats]) -> "Track":
        onset = retime(self.onset)
        return self._replace(onset=onset, duration=retime(self.onset + self.duration) - onset)


@dataclass
class Song:
    tracks: list[Track] = field(default_factory=list)
    meters: list[Meter] = field(default_factory=list)
    tempos: dict[float, float] = field(default_factory=lambda: {0.0: 0.5})
    """Seconds for each quarter note, by the time from which that holds."""
    keys: list[tuple[int, bool]] = field(default_factory=list)
    markers: list[tuple[float, str]] = field(default_factory=list)
    syllables: list[float] = field(default_factory=list)
    title: str = ""

    def clock(self, end: float) -> tuple[Floats, Floats]:
        """Quarter notes and seconds at each change of tempo and at `end`, to interpolate."""
        times, paces = np.array(sorted(self.tempos.items())).T
        keep = (times < end) & (np.diff(paces, prepend=0) != 0)
        quarters = np.append(times[keep], end)
        return quarters, np.append(0, np.cumsum(np.diff(quarters) * paces[keep]))


class Chunks(NamedTuple):
    type: int
    ticks_per_quarter: int
    bodies: list[bytes]
    in_seconds: bool
    """SMPTE timing, whose ticks are counted here as if at 120 quarter notes a minute."""


def chunks(data: bytes) -> Chunks:
    """The track chunks, also of a file inside a RIFF or other wrapper."""
    check_size(len(data), MAX_MIDI_BYTES)
    start = data.find(b"MThd", 0, 4096)
    if start < 0:
        what = "not a MIDI file, as it has no MThd header" if data else "the file is empty"
        raise InputError(f"{what}; copy or export it again")
    if len(data) < start + 14:
        raise InputError(_DAMAGED)
    size, kind, count, division = struct.unpack_from(">IHHH", data, start + 4)
    in_seconds = division >= 0x8000
    ticks = round((256 - (division >> 8)) * (division & 255) / 2) if in_seconds else division
    place, bodies = start + 8 + size, list[bytes]()
    while len(bodies) < count and place + 8 <= len(data):
        tag, size = struct.unpack_from(">4sI", data, place)
        place += 8 + size
        if tag == b"MTrk" and place <= len(data):
            bodies.append(_with_statuses(data[place - size : place]))
    if len(bodies) < count or not ticks:
        raise InputError(_DAMAGED)
    return Chunks(kind, ticks, bodies, in_seconds)


def file_bytes(bodies: Sequence[bytes], ticks_per_quarter: int) -> bytes:
    """A type 1 file of these track chunks."""
    header = struct.pack(">4sIHHH", b"MThd", 6, 1, len(bodies), ticks_per_quarter)
    return header + b"".join(struct.pack(">4sI", b"MTrk", len(body)) + body for body in bodies)


def load(data: bytes) -> Song:
    """The sequences of a type 2 file are played one after another."""
    kind, ticks, bodies, in_seconds = chunks(data)
    song, start = Song(), 0
    for body in bodies:
        try:
            score = symusic.Score.from_midi(file_bytes([body], ticks), sanitize_data=True)
        except (RuntimeError, ValueError, IndexError, OverflowError):
            raise InputError(_DAMAGED) from None
        if start:
            score = score.shift_time(start)
        name = _name(body)
        tracks = list(_tracks(score, name, ticks))
        song.title = song.title or ("" if body is not bodies[0] or tracks else name)
        if kind == 2 and song.tracks and tracks:
            song.tracks[0] = joined([song.tracks[0], tracks.pop(0)])
        song.tracks += tracks
        _add_events(song, score, ticks, in_seconds)
        start = score.end() if kind == 2 else 0
    song.meters = sorted({meter.time: meter for meter in song.meters}.values())
    return song


def joined(tracks: Sequence[Track]) -> Track:
    onset, duration, pitch = (
        np.concatenate(column) for column in zip(*(t[3:] for t in tracks), strict=True)
    )
    order = onset.argsort(kind="stable")
    return Track(*tracks[0][:3], onset[order], duration[order], pitch[order])


def _add_events(song: Song, score: Any, ticks: int, in_seconds: bool) -> None:
    for meter in score.time_signatures:
        if meter.numerator > 0 and 0 < meter.denominator <= 64:
            song.meters.append(Meter(meter.time / ticks, meter.numerator, meter.denominator))
    for tempo in () if in_seconds else score.tempos:
        if tempo.mspq > 0 and tempo.time >= 0:
            song.tempos[tempo.time / ticks] = tempo.mspq / 1e6
    song.keys += [(key.key, bool(key.tonality)) for key in score.key_signatures]
    song.markers += [(marker.time / ticks, marker.text) for marker in score.markers]
    song.syllables += [lyric.time / ticks for track in score.tracks for lyric in track.lyrics]


def _name(body: bytes) -> str:
    """Taken from the bytes, since symusic spoils a name that is not UTF-8."""
    if not (found := _NAME.search(body, 0, 512)):
        return ""
    name = body[found.end() : found.end() + found[1][0]]
    if not name.isascii():
        from transphrase.formats.text import decode

        return decode(name).strip()
    return name.decode().strip(" \0")


def _tracks(score: Any, name: str, ticks: int) -> Iterator[Track]:
    """symusic starts a track at each program change; those that take turns are one again here."""
    found: list[Track] = []
    for part in score.tracks:
        notes = part.notes.numpy()
        check_notes(len(notes["time"]))
        order = notes["time"].argsort(kind="stable")
        order = order[notes["duration"][order] > 0]
        if not len(order):
            continue
        onset, duration = notes["time"][order] / ticks, notes["duration"][order] / ticks
        check_time(onset[-1] + duration.max() if onset[0] >= 0 else np.inf)
        pitch = notes["pitch"][order].astype(np.int64) & 127
        track = Track(name, part.program, part.is_drum, onset, duration, pitch)
        if found and _take_turns(found[-1], track):
            track = joined([found.pop(), track])
        found.append(track)
    yield from found


def _take_turns(one: Track, other: Track) -> bool:
    if one.program == other.program or one.is_drum or other.is_drum:
        return False
    return not any(
        ((latest >= 0) & (b.onset < a.onset[latest] + a.duration[latest] / 2)).any()
        for a, b in ((one, other), (other, one))
        for latest in [a.onset.searchsorted(b.onset, "right") - 1]
    )


def _with_statuses(body: bytes) -> bytes:
    """Some writers carry running status over a system exclusive message, and symusic then loses
    notes. Such a chunk is written again with every status spelt out."""
    if not _STATUS_AFTER_SYSEX.search(body):
        return body
    events, place, running = [], 0, b"\x90"
    while event := _EVENT_START.match(body, place):
        status = event[2] or running
        if status[0] < 0xF0:
            running, place = status, event.end() + (1 if 0xC0 <= status[0] < 0xE0 else 2)
        elif length := _QUANTITY.match(body, event.end()):
            place = length.end() + sum((b & 127) << 7 * k for k, b in enumerate(length[0][::-1]))
        else:
            raise InputError(_DAMAGED)
        events.append(event[1] + status + body[event.end() : place])
    return b"".join(events)
