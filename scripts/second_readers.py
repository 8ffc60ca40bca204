"""Other programs' readings of a file, as the notes of one line."""

import base64
import io
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mido
import music21
import verovio

from transphrase.formats.lines import top_line
from transphrase.melody import Melody

Line = list[tuple[float, int]]
"""Onset and pitch."""


def _top(notes: Iterable[tuple[float, int, float]]) -> Line:
    kept = [note for note in notes if note[2] > 0]
    onset, pitch, length = zip(*kept, strict=True) if kept else ((), (), ())
    return [(onset[note], pitch[note]) for note in top_line(onset, pitch, length)]


def _music21_line(score: Any, part: int) -> Line:
    """Ties are merged here, since music21's `stripTies` also merges notes of different pitch."""
    notes, tied = [], set()
    for chord in (score.parts[part] if score.parts else score).toSoundingPitch().flatten().notes:
        if isinstance(chord, music21.harmony.Harmony) or not chord.quarterLength:
            continue
        onset, length = float(chord.offset), float(chord.quarterLength)
        for note in chord.notes if chord.isChord else [chord] if chord.isNote else []:
            pitch = round(note.pitch.ps)
            if note.tie and note.tie.type != "stop":
                tied.add((round(onset + length, 3), pitch))
            notes.append((onset, pitch, length))
    return [(onset, pitch) for onset, pitch in _top(notes) if (round(onset, 3), pitch) not in tied]


def _part(ours: Melody) -> int:
    return int(ours.meta.get("track", {}).get("number", 1)) - 1


def by_music21(path: Path, ours: Melody) -> Line:
    with warnings.catch_warnings(action="ignore"):
        return _music21_line(music21.converter.parse(path, forceSource=True), _part(ours))


def abc_tunes(path: Path) -> list[str]:
    """Each tune's text, under the version line that makes music21 carry accidentals."""
    tunes = re.split(r"(?m)^(?=X:)", path.read_bytes().decode(errors="replace"))[1:]
    return [f"%abc-2.1\n{tune}" for tune in tunes]


def abc_by_music21(tune: str, ours: Melody) -> Line:
    return _music21_line(music21.converter.parseData(tune, format="abc"), _part(ours))


def by_verovio(path: Path, ours: Melody) -> Line:
    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.setOptions({"expandNever": True})
    toolkit.loadFile(str(path))
    file = mido.MidiFile(file=io.BytesIO(base64.b64decode(toolkit.renderToMIDI())))
    return _midi_lines(file)[_part(ours)]


def by_mido(path: Path, ours: Melody) -> Line:
    return _midi_lines(mido.MidiFile(path))[_part(ours)]


def _midi_lines(file: Any) -> list[Line]:
    lines: dict[tuple[int, int], list[tuple[float, int, float]]] = {}
    for number, track in enumerate(file.tracks):
        time, struck = 0.0, {}
        for message in track:
            time += message.time / file.ticks_per_beat
            if message.type == "note_on" and message.velocity:
                struck[message.channel, message.note] = time
            elif message.type in ("note_on", "note_off"):
                start = struck.pop((message.channel, message.note), time)
                lines.setdefault((number, message.channel), []).append(
                    (start, message.note, time - start)
                )
    return [_top(lines[key]) for key in sorted(lines)]
