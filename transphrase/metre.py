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
