"""Notes and events as MIDI tracks, through mido, and the MIDI file that a melody came from."""

import gzip
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import mido
import numpy as np

from transphrase.errors import InputError
from transphrase.formats.midi import choose_line, container
from transphrase.formats.midi.container import Song, Track
from transphrase.formats.options import ReadOptions
from transphrase.limits import MAX_MIDI_BYTES
from transphrase.melody import Melody
from transphrase.text import printable
from transphrase.writers.options import WriteOptions

TICKS = 480
Timed = tuple[float, Any]
"""A time in quarter notes, and a mido message."""


class Source(NamedTuple):
    data: bytes
    song: Song
    line: Track
    """The melody's notes at the file's own times."""


def source_of(melody: Melody, options: WriteOptions) -> Source | None:
    """The MIDI file that the melody was read from, unless it is a variant or is wanted alone."""
    meta = melody.meta
    if (
        options.melody_only
        or "bars_from" not in meta
        or "origin_id" in meta
        or meta.get("source") == "stdin"
    ):
        return None
    remedy = "run export where that path leads to it, or give --melody-only"
    try:
        path = Path(meta["source"])
        if not path.is_file():
            raise InputError(f"its source {path} is not there; {remedy}")
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_MIDI_BYTES + 1)
        song = container.load(data)
        line = choose_line(song, ReadOptions(track=str(meta["track"]["number"])))[0]
    except (OSError, KeyError, TypeError) as error:
        raise InputError(f"its source cannot be read ({error}); {remedy}") from None
    if not np.array_equal(line.pitch, melody.pitch):
        raise InputError(
            f"its source {path} holds other notes; read it again, or give --melody-only"
        )
    return Source(data, song, line)


def text_event(kind: str, text: str) -> Any:
    """mido encodes as Latin-1, so UTF-8 is handed over byte by byte."""
    field = "name" if kind == "track_name" else "text"
    return mido.MetaMessage(kind, **{field: printable(text)[:120].encode().decode("latin-1")})


def note_events(notes: Track, channel: int = 0, velocity: int = 80) -> list[Timed]:
    events: list[Timed] = []
    for start, length, number in zip(notes.onset, notes.duration, notes.pitch, strict=True):
        fields = {"note": int(number), "channel": channel, "skip_checks": True}
        events.append((start, mido.Message("note_on", velocity=velocity, **fields)))
        events.append((start + max(length, 1 / 96), mido.Message("note_off", **fields)))
    return events


def track_bytes(name: str, events: Sequence[Timed], ticks: int = TICKS) -> bytes:
    """The body of one track chunk."""
    track, now = mido.MidiTrack([text_event("track_name", name)]), 0
    timed = [(max(round(float(time) * ticks), 0), message) for time, message in events]
    for tick, message in sorted(timed, key=lambda event: (event[0], event[1].type != "note_off")):
        message.time, now = tick - now, tick
        track.append(message)
    buffer = io.BytesIO()
    mido.MidiFile(tracks=[track]).save(file=buffer)
    return buffer.getvalue()[22:]


def tempo_event(quarters_per_minute: float) -> Any:
    return mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(quarters_per_minute))


def meter_event(count: int, unit: int) -> Any:
    return mido.MetaMessage("time_signature", numerator=min(count, 255), denominator=unit)
