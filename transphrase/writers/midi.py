"""MIDI with a marker at each phrase and occurrence, and silent tracks that hold their notes."""

import numpy as np

from transphrase.formats.midi import PHRASE_MARKER, PHRASE_TRACK, THEME_MARKER, THEME_TRACK
from transphrase.formats.midi.container import Track, chunks, file_bytes
from transphrase.melody import Melody
from transphrase.metre import tempo
from transphrase.writers import engraving, smf
from transphrase.writers.options import Files, WriteOptions, labelled_phrases, ranked_spans

_OURS = "labels by transphrase"
_LABEL_CHANNELS = (14, 15)


def write(melody: Melody, options: WriteOptions) -> Files:
    if options.per == "phrase":
        spans = [span for span, _ in labelled_phrases(melody)]
        return {
            f".phrase{n:02}.mid": _alone(melody.section(*span), True)
            for n, span in enumerate(spans, 1)
        }
    if options.per == "theme":
        files = {}
        for rank, own in enumerate(ranked_spans(melody), 1):
            prototype = (
                melody.themes.ranked[rank - 1].extra.get("prototype") if melody.themes else 0
            )
            for span in own[prototype:][:1] if isinstance(prototype, int) else own[:1]:
                files[f".theme{rank:02}.mid"] = _alone(melody.section(*span), True)
        return files
    source = smf.source_of(melody, options)
    if source:
        kind, ticks, bodies, in_seconds = chunks(source.data)
        if kind != 2 and not in_seconds:
            kept = [body for body in bodies if _OURS.encode() not in body[:200]]
            return {".mid": file_bytes([*kept, *_label_tracks(melody, source.line, ticks)], ticks)}
    return {".mid": _alone(melody)}


def _alone(melody: Melody, trim: bool = False) -> bytes:
    start = engraving.origin(melody, trim)
    duration = np.minimum(
        melody.duration, np.where(melody.inter_onset > 0, melody.inter_onset, np.inf)
    )
    line = Track("", 0, False, melody.onset - start, duration, melody.pitch)
    conductor = [(0.0, smf.tempo_event(tempo(melody))), *_signatures(melody, start)]
    tracks = [
        smf.track_bytes(melody.title, conductor),
        smf.track_bytes("Melody", smf.note_events(line)),
        *_label_tracks(melody, line, smf.TICKS),
    ]
    return file_bytes(tracks, smf.TICKS)


def _signatures(melody: Melody, start: float) -> list[smf.Timed]:
    """A pickup, or any bar of another length than its metre's, gets a signature of its own."""
    edges = engraving.bar_edges(melody, start, int((melody.offset[-1] - start) * engraving.TICKS))
    if edges and edges[0][0]:
        edges.insert(0, (0, None))
    events, current = [], None
    for (time, meter), following in zip(edges, [*edges[1:], None], strict=False):
        length = (
            following[0] - time
            if following
            else 4 * engraving.TICKS * meter[0] // meter[1]
            if meter
            else 0
        )
        if (
            not meter
            or 4 * engraving.TICKS * meter[0] != length * meter[1]
            or meter[1] & meter[1] - 1
        ):
            meter = engraving.signature_of(length)
        if meter != current:
            events.append((time / engraving.TICKS, smf.meter_event(*meter)))
        current = meter
    return events


def _label_tracks(melody: Melody, line: Track, ticks: int) -> list[bytes]:
    """Phrases take two channels by turns, which sequencers show as two colours."""
    layers = []
    if melody.phrases:
        phrases = enumerate(labelled_phrases(melody), 1)
        layers.append(
            (PHRASE_TRACK, [(span, f"{PHRASE_MARKER} {n} {label}") for n, (span, label) in phrases])
        )
    for rank, spans in enumerate(ranked_spans(melody) if melody.themes else (), 1):
        name = THEME_TRACK if rank == 1 else f"{THEME_TRACK} {rank}"
        layers.append((name, [(span, f"{THEME_MARKER} {rank}") for span in spans]))
    tracks = []
    for name, stretches in layers:
        events = [(0.0, smf.text_event("text", _OURS))]
        for index, ((start, stop), text) in enumerate(stretches):
            channel = _LABEL_CHANNELS[index % 2 if name == PHRASE_TRACK else 0]
            events.append((line.onset[start], smf.text_event("marker", text.strip())))
            events += smf.note_events(line.only(slice(start, stop)), channel, velocity=1)
        tracks.append(smf.track_bytes(name, events, ticks))
    return tracks
