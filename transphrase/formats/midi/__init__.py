"""MIDI files of types 0, 1 and 2, also as .kar and .rmi.

Times stay on the file's own axis, so beats may lie a fixed way off whole numbers. Only when the
file's tempo has nothing to do with the playing are they counted anew. Either way `meta.seconds`
lists [quarter notes, seconds] pairs to interpolate between.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from transphrase.arrays import nearest
from transphrase.errors import InputError
from transphrase.formats.lines import find_track
from transphrase.formats.midi.bars import find_bars
from transphrase.formats.midi.choice import melodic_line, melody_track
from transphrase.formats.midi.container import Song, Track, joined, load
from transphrase.formats.midi.pulse import find_pulse
from transphrase.formats.midi.timing import written_durations, written_onsets
from transphrase.formats.notation import key_name
from transphrase.formats.options import ReadOptions
from transphrase.limits import check_time
from transphrase.melody import Melody, Phrases, Theme, Themes, flag_spans

THEME_TRACK, PHRASE_TRACK = "Theme Regions", "Phrase Regions"
PHRASE_MARKER, THEME_MARKER = "phrase", "theme"
LABEL_TRACK = re.compile(rf"({THEME_TRACK}|{PHRASE_TRACK})( \d+)?", re.IGNORECASE)


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    song = load(data)
    line, theme_tracks, meta = choose_line(song, options)
    pitched = [t for t in song.tracks if not t.is_drum and not LABEL_TRACK.fullmatch(t.name)]
    notes = _with_moved_notes(joined(pitched or [line]), theme_tracks)
    end = float((notes.onset + notes.duration).max())
    quarters, seconds = song.clock(end)
    drums = [track._replace(pitch=track.pitch + 12) for track in song.tracks if track.is_drum]
    pulse = find_pulse(joined([notes, *drums]) if drums else notes, (quarters, seconds))
    phrases, themes = _phrases(song, line), _themes(song, line, theme_tracks)
    if pulse and pulse.retime:
        times = np.linspace(0, end, int(min(seconds[-1], 4000) // 2) + 2)
        quarters, seconds = pulse.retime(times), np.interp(times, quarters, seconds)
        notes, line = (track.retimed(pulse.retime) for track in (notes, line))
        song.meters, end = [], float(quarters[-1])
    offset = pulse.offset if pulse else 0.0
    onset = written_onsets(line.onset - offset) + offset if pulse else line.onset
    duration = written_durations(onset, line.duration)
    check_time(onset[-1] + duration[-1])
    bars = pulse and find_bars(notes, line, song.meters, offset, end)
    if song.title:
        meta["title"] = song.title
    if song.keys and (key := key_name(*song.keys[0])):
        meta["key"] = key
    meta["tempo"] = round(float(60 * (quarters[-1] - quarters[0]) / seconds[-1]), 2)
    meta["seconds"] = np.column_stack((quarters, seconds)).round(5).tolist()
    meta["bars_from"] = bars.source if bars else "none"
    downbeats, meters = bars[:2] if bars else (None, None)
    yield Melody(name, line.pitch, onset, duration, downbeats, meters, meta, phrases, themes)


def choose_line(song: Song, options: ReadOptions) -> tuple[Track, list[Track], dict[str, Any]]:
    """The melody's line, the tracks that mark themes, and a record of the choice."""
    tracks, names = song.tracks, [track.name for track in song.tracks]
    if options.theme_track:
        marking = [find_track(names, options.theme_track)]
    else:
        marking = [
            i for i, name in enumerate(names) if name.lower().startswith(THEME_TRACK.lower())
        ]
    free = [
        index
        for index, track in enumerate(tracks)
        if not (track.is_drum or index in marking or LABEL_TRACK.fullmatch(track.name))
    ] or marking
    if options.track:
        chosen, reason = find_track(names, options.track), "option"
    elif free:
        index, reason = melody_track([tracks[index] for index in free], song.syllables)
        chosen = free[index]
    if not (free or options.track) or tracks[chosen].is_drum:
        raise InputError(f"{'only drums' if tracks else 'no notes'}; there is no melody to read")
    marked = [tracks[index] for index in marking]
    line = melodic_line(_with_moved_notes(tracks[chosen], marked))
    return (
        line,
        marked,
        {"track": {"number": chosen + 1, "name": names[chosen], "chosen_by": reason}},
    )


def _with_moved_notes(track: Track, theme_tracks: list[Track]) -> Track:
    """A theme's notes may have been moved out of the melody's track, not copied."""
    for marked in theme_tracks:
        own, other = (np.rint(t.onset * 96) * 128 + t.pitch for t in (track, marked))
        new = ~np.isin(other, own)
        track = joined([track, marked.only(new)])
    return track


def _marked_notes(song: Song, line: Track, pattern: str) -> list[int]:
    times = [time for time, text in song.markers if re.match(pattern, text, re.IGNORECASE)]
    notes: list[int] = nearest(line.onset, times).tolist() if times else []
    return notes


def _phrases(song: Song, line: Track) -> Phrases | None:
    """A marker whose text starts with "phrase" opens one."""
    starts = _marked_notes(song, line, rf"{PHRASE_MARKER}\b")
    ends = {start - 1 for start in starts if start} | {len(line.onset) - 1}
    return Phrases(sorted(ends)) if starts else None


def _themes(song: Song, line: Track, tracks: list[Track]) -> Themes | None:
    """An unbroken run of marked notes is one occurrence, unless a marker opens another."""
    ranked = []
    for rank, track in enumerate(tracks, 1):
        flags = np.zeros(len(line.onset), dtype=np.bool_)
        flags[nearest(line.onset, track.onset)] = True
        ranked.append(
            Theme(flag_spans(flags, _marked_notes(song, line, rf"{THEME_MARKER} {rank}\b")))
        )
    return Themes(ranked) if ranked else None
