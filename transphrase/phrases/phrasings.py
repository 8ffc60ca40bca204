"""A tune's likely phrasings, and what the judge of whole phrasings sees of each.

The segmenter weighs each boundary alone. The judge hears no pitch or rest: it knows only how long
phrases are, alone and beside one another, and where they lie in the bar. Judges that heard more
erred where the segmenter does, and added less.
"""

from typing import NamedTuple

import numpy as np

from transphrase.arrays import ranges
from transphrase.melody import Bools, Floats, Ints
from transphrase.models.runtime import Trained
from transphrase.phrases.tokens import (
    BAR_PARTS,
    METER_KINDS,
    Tokens,
    Vocabulary,
    cyclic,
    log_bin,
    meter_kind,
    pulse_of,
)
from transphrase.phrases.windows import Notes

DOUBTS, MOST_PHRASINGS, MARGIN = 6, 10, 4.0
"""The least sure notes that are tried both ways; the phrasings kept; how much less likely."""
_EITHER_WAY = (np.arange(2**DOUBTS)[:, None] >> np.arange(DOUBTS) & 1).astype(bool)
_CUTS = np.array([-2.5, -1.5, -0.7, 0.7, 1.5, 2.5])
"""Log-odds for phrasings that are finer or coarser throughout."""
_LOOK_BACK = (1, 2, 3, 4)
_SEGMENTERS_SAY, _JUDGES_SAY, _PULL = 0.6, 0.7, 0.6
_MOST_MOVE = 1.5
"""On music unlike its own, the judge can be sure and wrong."""

VOCABULARY = Vocabulary(
    {
        "notes": (1, 30),
        "quarter_bars": (0, 39),
        "pulses": (0, 39),
        "phrases_before": (0, 15),
        "phrases_after": (0, 15),
        "phrases": (1, 20),
        "meter": (0, METER_KINDS - 1),
        "bar_in_pulses": (0, 22),
        "start": (0, BAR_PARTS - 1),
        "stop": (0, BAR_PARTS - 1),
        "stop_against_pickup": (0, BAR_PARTS - 1),
    }
    | {
        f"{name}_{back}": limits
        for back in _LOOK_BACK
        for name, limits in {
            "more_notes": (-8, 8),
            "longer": (-7, 7),
            "ratio": (-8, 8),
            "alike": (0, 15),
        }.items()
    }
)


class Phrasings(NamedTuple):
    """A row for each phrasing, tune by tune."""

    tune: Ints
    is_end: Bools
    odds: Floats
    """The segmenter's log-odds for it against the tune's likeliest."""


def likely(odds: Floats, notes: Notes) -> Phrasings:
    """From the log-odds (tunes, notes) that a phrase ends on each note."""
    index = np.arange(odds.shape[1])
    odds = np.where(index < notes.size - 1, odds, np.where(index < notes.size, 1e3, -1e3))
    doubts = abs(odds).argsort(axis=1, kind="stable")[:, None, :DOUBTS]
    tried = np.repeat(odds[:, None] > 0, len(_EITHER_WAY), axis=1)
    np.put_along_axis(tried, doubts, _EITHER_WAY, axis=2)
    tried = np.concatenate((odds[:, None] > _CUTS[:, None], tried), axis=1)
    costs = ((tried != (odds > 0)[:, None]) * abs(odds)[:, None]).sum(axis=2)
    order = costs.argsort(axis=1, kind="stable")
    costs = np.take_along_axis(costs, order, axis=1)
    is_new = np.diff(costs, prepend=-1) > 0
    is_near = (costs < MARGIN) & (is_new.cumsum(axis=1) <= MOST_PHRASINGS)
    tune, rank = (is_new & (is_near | (order < len(_CUTS)))).nonzero()
    return Phrasings(tune, tried[tune, order[tune, rank]], -costs[tune, rank])


def tokens(phrasings: Phrasings, notes: Notes) -> tuple[Tokens, Ints]:
    """Tokens of shape (1, phrases, features), and the phrasing that each phrase belongs to."""
    count = phrasings.is_end.sum(axis=1)
    owner, before = ranges(np.zeros_like(count), count)
    tune, last = phrasings.tune[owner], phrasings.is_end.nonzero()[1]
    first = np.where(before, np.roll(last, 1) + 1, 0)
    pulse = pulse_of(notes)[tune, 0]
    bar = np.where(notes.bar_length > 0, notes.bar_length, np.nan)
    place = notes.position / bar * BAR_PARTS
    next_place = place + notes.inter_onset / bar * BAR_PARTS
    start, stop = cyclic(place[tune, first], BAR_PARTS), cyclic(next_place[tune, last], BAR_PARTS)
    size, bar = last + 1 - first, bar[tune, first] / pulse
    length = (notes.onset + notes.inter_onset)[tune, last] - notes.onset[tune, first]
    length = np.maximum(length / pulse, 1e-3)
    values = {
        "notes": size,
        "quarter_bars": np.rint(4 * length / np.nan_to_num(bar, nan=8) + 0.01),
        "pulses": np.rint(length + 0.01),
        "phrases_before": before,
        "phrases_after": count[owner] - 1 - before,
        "phrases": count[owner],
        "meter": meter_kind(notes)[tune, first],
        "bar_in_pulses": log_bin(bar, 5),
        "start": start,
        "stop": stop,
        "stop_against_pickup": cyclic(stop - place[tune, 0], BAR_PARTS),
    }
    for back in _LOOK_BACK:
        other = np.maximum(np.arange(len(owner)) - back, 0)
        more, gain = size - size[other], length - length[other]
        alike = start == start[other], stop == stop[other], more == 0, abs(gain) < 0.1
        found = {
            "more_notes": more,
            "longer": np.sign(gain) * np.ceil(1.5 * np.log2(0.8 + 2 * abs(gain))).clip(0),
            "ratio": log_bin(length / length[other], 4),
            "alike": np.packbits(alike, axis=0, bitorder="little")[0],
        }
        values |= {f"{n}_{back}": np.where(before >= back, v, np.nan) for n, v in found.items()}
    return VOCABULARY.encode(values, np.ones((1, len(owner)), bool)), owner


def judged(odds: Floats, notes: Notes, judge: Trained) -> Floats:
    """The log-odds, each moved as far as the judge moves its note's among the likely phrasings."""
    found = likely(odds, notes)
    rows, owner = tokens(found, notes)
    verdicts = np.bincount(owner, judge.run({"tokens": rows}).ravel())
    plain = _SEGMENTERS_SAY * found.odds
    moved = _note_odds(found, plain + _JUDGES_SAY * verdicts) - _note_odds(found, plain)
    # The surer a note is, the fewer phrasings differ on it, and the less they tell.
    result: Floats = odds + _PULL * moved.clip(-_MOST_MOVE, _MOST_MOVE) / np.cosh(odds / 2) ** 2
    return result


def _note_odds(found: Phrasings, scores: Floats) -> Floats:
    """Each note's log-odds when phrasings have these, or 0 where they all agree."""
    firsts = np.flatnonzero(np.diff(found.tune, prepend=-1))
    shares = np.exp((scores - np.maximum.reduceat(scores, firsts)[found.tune]).clip(-50))[:, None]
    yes, no = (np.add.reduceat(shares * side, firsts) for side in (found.is_end, ~found.is_end))
    odds: Floats = np.log(np.divide(yes, no, out=np.ones_like(yes), where=yes * no > 0))
    return odds
