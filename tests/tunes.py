"""Invented melodies for the tests."""

import io
import random
from itertools import accumulate
from pathlib import Path

import mido

import transphrase
from transphrase.formats import read_bytes
from transphrase.formats.options import ReadOptions

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples" / "tunes.abc"
SCALE = [48 + 12 * octave + step for octave in range(4) for step in (0, 2, 4, 5, 7, 9, 11)]
RHYTHMS = ([1, 1, 1, 1], [1, 0.5, 0.5, 1, 1], [1.5, 0.5, 1, 1], [0.5, 0.5, 0.5, 0.5, 2])


def record(pitch, duration=None, id="tune", **fields):
    duration = duration or [1] * len(pitch)
    onset = list(accumulate(duration[:-1], initial=0))
    return {"id": id, "pitch": list(pitch), "onset": onset, "duration": list(duration), **fields}


def melody(*arguments, **fields):
    return transphrase.from_record(record(*arguments, **fields))


def line(rng):
    """Four bars that close on a long note."""
    duration = [length for _ in range(3) for length in rng.choice(RHYTHMS)] + [4]
    steps = accumulate((rng.choice((-3, -2, -1, -1, 1, 1, 2, 3)) for _ in duration), initial=13)
    return [SCALE[min(max(step, 5), 22)] for step in steps][1:], duration


def song(seed, form="ABAC"):
    """A labelled record in 4/4, with one line for each letter."""
    rng = random.Random(seed)
    lines = {letter: line(rng) for letter in sorted(set(form))}
    ends = [count - 1 for count in accumulate(len(lines[letter][0]) for letter in form)]
    pitch, duration = ([value for letter in form for value in lines[letter][k]] for k in (0, 1))
    bars = list(range(0, 16 * len(form), 4))
    fields = {"bars": bars, "meters": [[0, 4, 4]], "phrases": {"by": "gold", "ends": ends}}
    return record(pitch, duration, f"song{seed}", **fields)


def songs(count):
    return [song(seed, ("ABAC", "ABC", "AABAB")[seed % 3]) for seed in range(count)]


def pieces(content, name, **options):
    data = content.encode() if isinstance(content, str) else content
    return list(read_bytes(data, name, ReadOptions(**options)))


def one(content, name, **options):
    (piece,) = pieces(content, name, **options)
    if isinstance(piece, Exception):
        raise piece
    return piece


def notes(piece):
    columns = piece.pitch.tolist(), piece.onset.round(4).tolist(), piece.duration.round(4).tolist()
    return list(zip(*columns, strict=True))


def midi(*tracks, meter=None, type=1, ticks=480):
    """A track is a list of (pitch, onset, length), or a dict with `notes` and other details."""
    file = mido.MidiFile(type=type, ticks_per_beat=ticks)
    for number, track in enumerate(tracks):
        track = track if isinstance(track, dict) else {"notes": track}
        channel = track.get("channel", number)
        events = list(track.get("events", ()))
        if "name" in track:
            events.insert(0, (0, mido.MetaMessage("track_name", name=track["name"])))
        if meter and not number:
            events.append(
                (0, mido.MetaMessage("time_signature", numerator=meter[0], denominator=meter[1]))
            )
        for pitch, onset, length in track["notes"]:
            events.append(
                (onset, mido.Message("note_on", note=pitch, velocity=80, channel=channel))
            )
            events.append((onset + length, mido.Message("note_off", note=pitch, channel=channel)))
        events.sort(key=lambda event: round(event[0] * ticks))
        times = [0, *(round(time * ticks) for time, _ in events)]
        file.tracks.append(
            mido.MidiTrack(m.copy(time=times[k + 1] - times[k]) for k, (_, m) in enumerate(events))
        )
    buffer = io.BytesIO()
    file.save(file=buffer)
    return buffer.getvalue()


def triples(record, shift=0):
    return [
        (p, o + shift, d)
        for p, o, d in zip(record["pitch"], record["onset"], record["duration"], strict=True)
    ]


def accompaniment(bars, shift=0, beats=4):
    """A bass and chords that change on each downbeat."""
    roots = [(36, 43, 45, 41)[bar % 4] for bar in range(bars)]
    bass = [(root, shift + beats * bar, beats) for bar, root in enumerate(roots)]
    chords = [
        (root + 12 + step, shift + beats * bar + beat, 0.9)
        for bar, root in enumerate(roots)
        for beat in range(beats)
        for step in (0, 3 if root == 45 else 4, 7)
    ]
    return bass, chords
