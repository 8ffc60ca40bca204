"""Which track has the melody, and its top line."""

from collections.abc import Sequence

import numpy as np

from transphrase.formats.lines import names_melody, top_line
from transphrase.formats.midi.container import Track
from transphrase.formats.midi.fitted import weights
from transphrase.melody import Bools, Floats

TOGETHER_QUARTERS = 0.07
"""Notes that start this close, and sound on together, are a chord."""
LEGATO_OVERLAP = 0.5
_BASS_PROGRAMS = range(32, 40)
_NOISE_PROGRAMS = range(115, 128)


def melody_track(tracks: Sequence[Track], syllables: Sequence[float]) -> tuple[int, str]:
    """The index of the melody among pitched tracks, and what showed it."""
    if len(tracks) == 1:
        return 0, "only track"
    most = max(len(track.onset) for track in tracks)
    named = [i for i, t in enumerate(tracks) if names_melody(t.name) and len(t.onset) > most / 50]
    if len(named) == 1:
        return named[0], "name"
    scores = track_features(tracks) @ weights()["melody"]
    for index, track in enumerate(tracks):
        scores[index] -= 10 * (track.program in _BASS_PROGRAMS or track.program in _NOISE_PROGRAMS)
        scores[index] += 100 * (index in named)
        if len(syllables) >= 16:
            sung = np.sort(syllables)
            scores[index] += 12 * _shared(sung, track.onset) * _shared(track.onset, sung)
    best = int(scores.argmax())
    # In a hymn or a duet every voice looks like a melody, and the top one is.
    above = [i for i in named or range(len(tracks)) if _leads(tracks[i], tracks[best])]
    return max(above, key=lambda i: tracks[i].pitch.mean(), default=best), "notes"


def track_features(tracks: Sequence[Track]) -> Floats:
    """One row for each track: how single, singable, present and varied its top line is."""
    rows = []
    first, last = min(t.onset[0] for t in tracks), max(t.onset[-1] for t in tracks)
    for track in tracks:
        starts = _chord_starts(track).nonzero()[0]
        top, onset = np.maximum.reduceat(track.pitch, starts), track.onset[starts]
        moves, gaps = abs(top[1:] - top[:-1]), onset[1:] - onset[:-1]
        steps = np.bincount(np.minimum(moves, 13), minlength=14) / max(len(moves), 1)
        height = top.sum() / len(top)
        rows.append(
            (
                np.log(np.minimum(gaps, 2).sum() + 1),
                np.log(len(starts)),
                np.log(len(track.onset) / len(starts)),
                np.count_nonzero(track.duration[starts[:-1]] > gaps + 0.5) / len(starts),
                max(64 - height, 0) / 12,
                max(height - 76, 0) / 12,
                np.log(np.sqrt(max(top @ top / len(top) - height**2, 0)) + 1),
                max(steps[0] - 0.4, 0),
                steps[1:3].sum(),
                steps[3:6].sum(),
                steps[10:].sum(),
                np.count_nonzero(gaps > 1.2) / len(starts),
                np.count_nonzero(gaps < 0.2) / len(starts),
                np.count_nonzero(gaps > 12) ** 0.5,
                min(onset[0] - first, 32) ** 0.5,
                min(last - onset[-1], 32) ** 0.5,
                np.count_nonzero((gaps > 1.2) & (gaps < 6)) ** 0.5,
                min(steps[0], 0.2),
                np.log(top.max() - top.min() + 1),
            )
        )
    return np.array(rows)


def melodic_line(track: Track) -> Track:
    """The track's top line. A track that is one line already keeps every note, however legato."""
    starts = _chord_starts(track)
    held_over = track.duration[:-2] > track.onset[2:] - track.onset[:-2] + TOGETHER_QUARTERS
    is_single = np.count_nonzero(held_over | ~starts[2:]) <= len(starts) / 10
    if is_single and starts.all():
        return track
    onset = track.onset[starts][starts.cumsum() - 1]
    overlap = np.inf if is_single else LEGATO_OVERLAP
    kept = top_line(onset.tolist(), track.pitch.tolist(), track.duration.tolist(), overlap)
    return track._replace(onset=onset).only(kept)


def _chord_starts(track: Track) -> Bools:
    gaps = track.onset[1:] - track.onset[:-1]
    starts = np.ones(len(track.onset), dtype=np.bool_)
    starts[1:] = (gaps > TOGETHER_QUARTERS) | (2 * gaps > track.duration[:-1])
    return starts


def _shared(times: Floats, others: Floats) -> float:
    """The share of `times` that have one of `others` beside them."""
    low, high = (others.searchsorted(times + side * TOGETHER_QUARTERS) for side in (-1, 1))
    return np.count_nonzero(high > low) / len(times)


def _leads(upper: Track, lower: Track) -> bool:
    """Whether `upper` is a single line that moves with `lower` and lies above it."""
    return (
        upper is not lower
        and 0.5 < len(upper.onset) / len(lower.onset) < 1.6
        and upper.pitch.mean() > lower.pitch.mean() + 1
        and _shared(lower.onset, upper.onset) > 0.6
        and bool(_chord_starts(upper).mean() > 0.9)
    )
