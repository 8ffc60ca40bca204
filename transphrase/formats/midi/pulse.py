"""Where the beats lie: on the file's quarter notes, a fixed way off them, or elsewhere."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from transphrase.formats.midi.container import Track
from transphrase.melody import Floats

_BINS = 192
"""Of a quarter note, so that halves, thirds and their halves all fall on a bin."""
_SUBDIVISIONS = np.array([2, 3, 4, 6, 8])
_FRAME_SECONDS = 0.01
_TATUMS_PER_SECOND = (1.2, 9.0)
_USUAL_BEAT_SECONDS = 0.65
LEAST_NOTES = 12


class Pulse(NamedTuple):
    """Beats lie at `offset` plus 0, 1, 2... after `retime` has mapped the file's times."""

    offset: float = 0.0
    retime: Callable[[Floats], Floats] | None = None


def accents(notes: Track) -> Floats:
    """Long and low notes tend to fall on beats."""
    lowness = np.maximum(notes.pitch.mean() - notes.pitch, 0) / 12
    accent: Floats = np.minimum(notes.duration, 2) * (0.15 + lowness**2)
    return accent


def find_pulse(notes: Track, clock: tuple[Floats, Floats]) -> Pulse | None:
    """None when the notes keep to no steady pulse."""
    bins = np.rint(notes.onset * _BINS).astype(np.intp) % _BINS
    spectrum = np.fft.rfft(np.bincount(bins, minlength=_BINS))[_SUBDIVISIONS] / len(bins)
    in_step = spectrum.real.max()
    if len(bins) < LEAST_NOTES:
        return Pulse() if in_step > 0.8 or not (bins % 8).any() or not (bins % 12).any() else None
    best = int((abs(spectrum) - 0.01 * _SUBDIVISIONS).argmax())
    by_chance = 2.5 / np.sqrt(np.count_nonzero(np.diff(notes.onset) > 0.05) + 1)
    if abs(spectrum[best]) < max(0.25, min(by_chance, 0.6)):
        return _played_pulse(notes, clock)
    parts = int(_SUBDIVISIONS[best])
    shift = -np.angle(spectrum[best]) / (2 * np.pi * parts)
    if abs(shift) < 0.02 or not np.median(bins % (_BINS // parts)):
        shift = 0.0
    parts = 6 if parts % 3 == 0 else 4 if parts < 8 else 8
    place = np.rint((notes.onset - shift) * parts).astype(np.intp) % parts
    mass = np.bincount(place, accents(notes), parts)
    mass = mass + 0.25 * np.roll(mass, parts // 2)
    if not shift:  # The file's own beat stands unless the notes clearly contradict it.
        mass[0] *= 2
    return Pulse(round((shift + int(mass.argmax()) / parts) % 1 * 64) / 64 % 1)


def _played_pulse(notes: Track, clock: tuple[Floats, Floats]) -> Pulse | None:
    """Follow the fastest steady pulse through the piece, then group it into beats."""
    seconds = np.interp(notes.onset, *clock)
    if not 4 < seconds[-1] - seconds[0] < 4 * 3600:
        return None
    rate = _tatum_rate(seconds - seconds[0])
    # The pulse's phase, smoothed over some seconds, tells how far the player runs ahead or behind.
    turns = (seconds - seconds[0]) * rate
    slot, spin = np.rint(turns).astype(np.intp), np.exp(2j * np.pi * turns)
    kernel = np.hanning(2 * round(3 * rate) + 3)
    local = np.bincount(slot, spin.real) + 1j * np.bincount(slot, spin.imag)
    smooth = np.convolve(local, kernel)[len(kernel) // 2 :][: len(local)]
    others = smooth[slot] - spin
    if np.mean((spin * np.exp(-1j * np.angle(others))).real) < 0.45:
        return None
    knots = np.arange(-1, len(local) + 1)
    tatums = knots - np.pad(np.unwrap(np.angle(smooth)), 1, "edge") / (2 * np.pi)
    count = np.rint(np.interp(turns, knots, tatums)).astype(np.intp)
    accent = accents(notes)

    def grouping(size: int) -> tuple[float, int, int]:
        mass = np.bincount(count % size, accent, size) / accent.sum()
        contrast = mass.max() - 1 / size if size > 1 else 0.1
        return (
            (contrast + 0.1) * np.exp(-(np.log2(size / rate / _USUAL_BEAT_SECONDS) ** 2) / 0.6),
            size,
            int(mass.argmax()),
        )

    _, size, first = max(map(grouping, (1, 2, 3, 4, 6)))
    lead = size * np.ceil(seconds[0] * rate / size + 1) - first

    def retime(times: Floats) -> Floats:
        own = (np.interp(times, *clock) - seconds[0]) * rate
        beats: Floats = (own + np.interp(own, knots, tatums - knots) + lead) / size
        return beats

    return Pulse(0.0, retime)


def _tatum_rate(seconds: Floats) -> float:
    """The strongest rate of onsets, from short spectra so that drift does no harm."""
    frames = np.bincount(np.rint(seconds / _FRAME_SECONDS).astype(np.intp))
    stretch = round(8 / _FRAME_SECONDS)
    frames = np.sqrt(np.pad(frames, (0, -len(frames) % stretch))).reshape(-1, stretch)
    power = (abs(np.fft.rfft(frames, 4096)) ** 2).sum(axis=0)
    rates = np.fft.rfftfreq(4096, _FRAME_SECONDS)
    allowed = (_TATUMS_PER_SECOND[0] < rates) & (rates < _TATUMS_PER_SECOND[1])
    return float(rates[(power * allowed).argmax()])
