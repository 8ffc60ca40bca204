"""The layout that Theme Transformer trains on: six tracks in 4/4, quantised to sixteenths.

Segments are the phrases and clusters their form letters. Like the theme's regions they are moved
to the nearest barlines, since that project's reader sees no others. It also finds the first three
tracks by their places, so one that would be empty holds a single inaudible note.
"""

from collections.abc import Callable, Sequence

import numpy as np

from transphrase.formats.midi import LABEL_TRACK
from transphrase.formats.midi.container import Track, file_bytes, joined
from transphrase.melody import Floats, Melody, Span, form_letter
from transphrase.metre import bar_places, seconds_at, tempo
from transphrase.writers import smf
from transphrase.writers.options import Files, WriteOptions, labelled_phrases, ranked_spans

MARK_PITCH = 1
Placer = Callable[[Floats], Floats]


def write(melody: Melody, options: WriteOptions) -> Files:
    phrases, themes = labelled_phrases(melody), ranked_spans(melody)
    line = Track("MELODY", 0, False, melody.onset, melody.duration, melody.pitch)
    parts = {"MELODY": [line], **_accompaniment(melody, options)}
    place = _placer(melody, min(track.onset[0] for own in parts.values() for track in own))
    tracks = [
        smf.track_bytes("", [(0, smf.tempo_event(tempo(melody))), (0, smf.meter_event(4, 4))])
    ]
    for channel, (name, own) in enumerate(parts.items()):
        notes = joined(own) if own else line.only(slice(1))
        onset, length = (
            np.rint(4 * place(notes.onset)) / 4,
            np.maximum(np.rint(4 * notes.duration), 1) / 4,
        )
        tracks.append(
            smf.track_bytes(
                name,
                smf.note_events(
                    notes._replace(onset=onset, duration=length), channel, 80 if own else 1
                ),
            )
        )
    letters = [form_letter(label) or str(span) for span, label in phrases]
    cluster = {letter: min(MARK_PITCH + n, 127) for n, letter in enumerate(dict.fromkeys(letters))}
    spans = [span for span, _ in phrases]
    for name, own_spans, pitches in (
        ("boundary_track", spans, [MARK_PITCH] * len(spans)),
        ("melody_boundary_track", spans, [cluster[letter] for letter in letters]),
        ("theme info track", themes[0] if themes else [], [MARK_PITCH] * len(melody)),
    ):
        regions = zip(_on_barlines(melody, own_spans, place), pitches, strict=False)
        marks = [(start, stop - start, pitch) for (start, stop), pitch in regions if stop > start]
        events = smf.note_events(
            Track(name, 0, False, *np.reshape(marks, (-1, 3)).T), len(tracks) - 1, 1
        )
        tracks.append(smf.track_bytes(name, events))
    return {".mid": file_bytes(tracks, smf.TICKS)}


def _accompaniment(melody: Melody, options: WriteOptions) -> dict[str, list[Track]]:
    """A track named BRIDGE stays apart, and every other pitched one goes into PIANO."""
    parts: dict[str, list[Track]] = {"BRIDGE": [], "PIANO": []}
    if source := smf.source_of(melody, options):
        end = max(float((track.onset + track.duration).max()) for track in source.song.tracks)
        knots = np.arange(-64, 8 * end + 64, 0.25)
        clock, seconds = source.song.clock(end), seconds_at(melody, knots)

        def own_time(times: Floats) -> Floats:
            moved: Floats = np.interp(np.interp(times, *clock), seconds, knots)
            return moved

        for number, track in enumerate(source.song.tracks, 1):
            if not (
                track.is_drum
                or LABEL_TRACK.fullmatch(track.name)
                or number == melody.meta["track"]["number"]
            ):
                parts["BRIDGE" if track.name.upper() == "BRIDGE" else "PIANO"].append(
                    track.retimed(own_time)
                )
    return parts


def _placer(melody: Melody, earliest: float) -> Placer:
    """Downbeats go to multiples of four. In 4/4, an odd bar is filled up with silence."""
    bars = melody.bars if melody.bars is not None and bar_places(melody) else melody.onset[:1]
    lengths = np.diff(bars)
    if len(lengths) and abs(np.median(lengths) - 4) < 0.01:
        lengths = 4 * np.ceil(lengths / 4 - 0.01)
    moved = 4 * max(np.ceil((bars[0] - earliest) / 4 - 0.02), 0) + np.append(0, lengths.cumsum())

    def place(times: Floats) -> Floats:
        bar = np.maximum(bars.searchsorted(times + 0.12) - 1, 0)
        placed: Floats = times - bars[bar] + moved[bar]
        return placed

    return place


def _on_barlines(melody: Melody, spans: Sequence[Span], place: Placer) -> list[tuple[float, float]]:
    """Regions of whole bars that do not overlap. A pickup stays outside its region."""
    onset, regions, reached = place(melody.onset), [], 0.0
    for start, stop in spans:
        low = max(4 * np.ceil((onset[start] - 2) / 4), reached)
        high = max(4 * np.floor(onset[stop - 1] / 4 + 1.01), low + 4)
        if stop < len(onset):
            high = min(high, max(4 * np.ceil((onset[stop] - 2) / 4), low))
        regions.append((low, high))
        reached = high
    return regions
