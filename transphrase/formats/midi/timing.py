"""From played onsets and lengths to written ones."""

import numpy as np

from transphrase.melody import Floats

_PLACES = np.array([0, 3, 4, 6, 8, 9, 12, 15, 16, 18, 20, 21, 24]) / 24
_KINDS = np.array([0, 4, 3, 1, 2, 4, 0, 4, 2, 1, 3, 4, 0])
"""Of each place in a beat: on an eighth, a sixteenth, a triplet, a sextuplet, a thirty-second."""
_PLACES_OF_KIND = np.array([2, 2, 2, 2, 4])
_USUAL = np.array([0.7, 0.25, 0.03, 0.005, 0.015])
_EXACT = 0.006
LONG_SILENCE = 0.9
"""Quarter notes of silence that are a rest after any note that was no longer itself."""


def written_onsets(onset: Floats) -> Floats:
    """Move each onset to its likeliest place in the beat, given how loosely this line is played.

    Notes that lie far from every place, or would land on one place, keep their own times.
    """
    beat = np.floor(onset)
    error = (onset - beat)[:, None] - _PLACES
    spread = max(1.5 * float(np.median(abs(error[:, _KINDS < 3]).min(axis=1))), _EXACT / 2)
    shares, squared = _USUAL, error**2
    for rounds_left in range(0 if spread < _EXACT else 3, -1, -1):
        odds = np.exp(squared * (-0.5 / spread**2)) * (shares / _PLACES_OF_KIND)[_KINDS]
        if rounds_left:
            odds /= odds.sum(axis=1, keepdims=True) + 1e-12
            shares = np.bincount(_KINDS, odds.sum(axis=0)) + 2 * _USUAL
            spread = max(1.15 * float(np.sqrt((odds * squared).sum() / len(onset))), _EXACT)
    place = odds.argmax(axis=1)
    moved = beat + _PLACES[place]
    moved = np.where(abs(moved - onset) <= max(4 * spread, _EXACT), moved, onset)
    while (clash := np.flatnonzero(moved[1:] <= moved[:-1])).size and (moved != onset)[
        [*clash, *clash + 1]
    ].any():
        is_first_further = abs(moved - onset)[clash] >= abs(moved - onset)[clash + 1]
        loser = np.where(is_first_further, clash, clash + 1)
        moved[loser] = onset[loser]
    return moved


def written_durations(onset: Floats, played: Floats) -> Floats:
    """Lengths without legato overlaps, and without the gaps that are only articulation.

    A gap is a rest when the note is held for a smaller share of its time than this player's
    notes usually are. Lengths that lie exactly on the grid were written, and stay.
    """
    room = np.append(onset[1:] - onset[:-1], np.inf)
    snapped = np.maximum(np.rint(played * 48), 1) / 48
    is_exact = (abs(snapped - played) < _EXACT) & (
        (snapped * 24 % 2 == 0) | (snapped * 16 % 1 == 0)
    )
    is_joined = abs(played - room) < _EXACT
    shares = np.sort(np.minimum(played / room, 1)[:-1])
    if (is_exact | is_joined).mean() > 0.9 and (len(onset) < 8 or is_joined.mean() > 0.25):
        return np.where(is_joined, room, np.minimum(np.where(is_exact, snapped, played), room))
    usual, high = (shares[len(shares) * k // 4] for k in (2, 3)) if len(shares) else (1.0, 1.0)
    is_steady = high - usual < 0.01
    least = 0.88 * usual if is_steady else max(min(usual - 2.2 * (high - usual), 0.66), usual / 2)
    gap = room - played
    is_rest = ((played < least * room) & (gap > 0.2)) | (
        (gap > LONG_SILENCE) & (played < min(0.9 * usual, 0.6) * room)
    )
    meant = played / max(usual, 0.4)
    step = np.where(meant > 1.75, 0.5, 0.25)
    rounded = np.maximum(np.rint(meant / step), 1) * step
    return np.where(is_rest, np.minimum(rounded, room), room)
