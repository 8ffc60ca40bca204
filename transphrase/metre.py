"""Where notes fall in their bars."""

from typing import NamedTuple

import numpy as np

from transphrase.melody import TIME_EPSILON, Floats, Ints, Melody


class BarPlaces(NamedTuple):
    """For each note: its bar (-1 in a pickup), its time from the downbeat, the bar's length."""

    bar: Ints
    position: Floats
    length: Floats


def meter_indices(melody: Melody, times: Floats) -> Ints:
    """Which of the melody's meters holds at each time. The first also holds before it starts."""
    starts = [meter.time for meter in melody.meters or ()]
    return np.maximum(np.searchsorted(starts, times + TIME_EPSILON) - 1, 0)


def bar_places(melody: Melody, slack_quarters: float = TIME_EPSILON) -> BarPlaces | None:
    """Place each onset in its bar, or None when the melody has no bars to go by.

    Bars carry on at the same length before the first downbeat and after the last. A note up to
    `slack_quarters` ahead of a downbeat belongs to the new bar, at a position just below 0.
    """
    bars, meters = melody.bars, melody.meters
    if bars is None or len(bars) < (1 if meters else 2):
        return None
    if meters:
        first = meters[0].bar_quarters
        last = meters[meter_indices(melody, bars[-1:])[0] if len(meters) > 1 else 0].bar_quarters
    else:
        first, last = bars[1] - bars[0], bars[-1] - bars[-2]
    starts = np.concatenate((bars[:1], bars))
    lengths = np.concatenate(((first,), bars[1:] - bars[:-1], (last,)))
    times = melody.onset + slack_quarters
    slot = bars.searchsorted(times)
    length = np.maximum(lengths[slot], TIME_EPSILON)
    beyond, position = np.divmod(times - starts[slot], length)
    bar = np.maximum(slot - 1, 0) + beyond.astype(np.int64)
    return BarPlaces(bar, position - slack_quarters, length)


def seconds_at(melody: Melody, quarters: Floats) -> Floats:
    """By `meta.seconds`, else by `meta.tempo`, else at 120 quarter notes a minute."""
    try:
        times, seconds = np.array(melody.meta["seconds"], dtype=np.float64).T
        pace = (seconds[-1] - seconds[-2]) / (times[-1] - times[-2])
        beyond = pace * (quarters - quarters.clip(times[0], times[-1]))
        mapped: Floats = np.interp(quarters, times, seconds) + beyond
        return mapped
    except (KeyError, ValueError, TypeError, IndexError):
        return quarters * 60 / tempo(melody)


def tempo(melody: Melody) -> float:
    """Quarter notes a minute."""
    value = melody.meta.get("tempo")
    return float(value) if isinstance(value, int | float) and 4 <= value <= 2000 else 120.0
