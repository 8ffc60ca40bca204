"""What the default segmenter sees of a melody. Only differences of pitch enter, never a key."""

import numpy as np

from transphrase.models import Arrays
from transphrase.phrases.method import STYLES
from transphrase.phrases.repeats import likeness
from transphrase.phrases.tokens import (
    BAR_PARTS,
    METER_KINDS,
    Column,
    Vocabulary,
    cyclic,
    following,
    log_bin,
    masked_median,
    meter_kind,
    preceding,
    pulse_of,
    scale_degrees,
)
from transphrase.phrases.windows import Notes

ALPHABETS = ("pitch", "contour", "rhythm")
REPEATS = ("starts", "ends", "like_opening", "like_ending", "starts_fresh", "ends_fresh")
PAIR_CHANNELS = 2 * len(ALPHABETS) + 2
_UNKNOWN = np.nan

VOCABULARY = Vocabulary(
    {
        "style": (0, len(STYLES) - 1),
        "interval_in": (-13, 13),
        "interval_out": (-13, 13),
        "above_final": (-13, 17),
        "above_first": (-13, 17),
        "above_median": (-12, 12),
        "scale_degree": (0, 11),
        "pitch_class_share": (0, 10),
        "length": (-12, 20),
        "length_change": (-12, 15),
        "length_next": (-15, 12),
        "rest_share": (0, 12),
        "rest": (-7, 10),
        "note_value": (-8, 6),
        "pulse_place": (0, 23),
        "long_pulse_place": (0, 15),
        "way_through": (0, 24),
        "notes_before": (0, 20),
        "notes_after": (0, 20),
        "size": (6, 16),
        "meter": (0, METER_KINDS - 1),
        "place": (0, BAR_PARTS - 1),
        "next_place": (0, BAR_PARTS - 1),
        "next_against_pickup": (0, BAR_PARTS - 1),
        "length_in_bars": (-20, 8),
        "bar_in_pulses": (0, 22),
        "half_bars_mod_8": (0, 7),
        "half_bars_mod_6": (0, 5),
        "half_bars_left": (0, 33),
        "half_bars_left_mod_8": (0, 7),
    }
    | {f"{name}_{alphabet}": (0, 10) for name in REPEATS for alphabet in ALPHABETS}
)


def inputs(notes: Notes, style: Column | float) -> Arrays:
    """`style` is an index of `STYLES` for each window or for all, or NaN to leave it open."""
    pulse = pulse_of(notes)
    bar_length = np.where(notes.bar_length > 0, notes.bar_length, _UNKNOWN)
    in_bars = notes.bar + notes.position / bar_length
    is_last = np.arange(notes.real.shape[1]) >= notes.size - 1
    next_in_bars = np.where(is_last, in_bars + notes.inter_onset / bar_length, following(in_bars))
    opens, closes = (np.where(outside, _UNKNOWN, 0) for outside in (notes.before, notes.after))
    values = _pitch(notes, opens, closes) | _rhythm(notes, pulse, opens, closes)
    since = next_in_bars - in_bars[:, :1] + opens
    left = np.rint(2 * (next_in_bars[:, -1:] - next_in_bars + closes))
    values |= {
        "meter": meter_kind(notes),
        "place": cyclic(in_bars * BAR_PARTS, BAR_PARTS),
        "next_place": cyclic(next_in_bars * BAR_PARTS, BAR_PARTS),
        "next_against_pickup": cyclic(since * BAR_PARTS, BAR_PARTS),
        "length_in_bars": log_bin(notes.inter_onset / bar_length, 5),
        "bar_in_pulses": log_bin(bar_length / pulse, 5),
        "half_bars_mod_8": cyclic(2 * since, 8),
        "half_bars_mod_6": cyclic(2 * since, 6),
        "half_bars_left": left,
        "half_bars_left_mod_8": cyclic(left, 8),
    }
    repeats, pairs = _repetition(notes, values, opens, closes)
    _metrical_kin(next_in_bars, pairs)
    tokens = VOCABULARY.encode({"style": style, **values, **repeats}, notes.real)
    return {"tokens": tokens, "pairs": pairs, "real": notes.real}


def _pitch(notes: Notes, opens: Column, closes: Column) -> dict[str, Column]:
    pitch = notes.pitch
    final, median = pitch[:, -1:], masked_median(pitch, notes)
    degree, share = scale_degrees(notes)
    return {
        "interval_in": pitch - preceding(pitch),
        "interval_out": following(pitch) - pitch,
        "above_final": pitch - final + closes,
        "above_first": pitch - pitch[:, :1] + opens,
        "above_median": pitch - median,
        "scale_degree": degree,
        "pitch_class_share": np.rint(share * 25),
    }


def _rhythm(notes: Notes, pulse: Column, opens: Column, closes: Column) -> dict[str, Column]:
    length = np.maximum(notes.inter_onset, 1e-3)
    rest = np.maximum(length - notes.duration, 0)
    elapsed = notes.onset + length - notes.onset[:, :1]
    index = np.arange(length.shape[1])
    return {
        "length": log_bin(length / pulse, 5),
        "length_change": log_bin(length / preceding(length), 5),
        "length_next": log_bin(following(length) / length, 5),
        "rest_share": np.rint(12 * rest / length + 0.01),
        "rest": log_bin(rest / pulse, 2),
        "note_value": log_bin(pulse, 2),
        "pulse_place": cyclic(2 * elapsed / pulse + 0.01, 24),
        "long_pulse_place": cyclic(elapsed / pulse + 0.01, 16),
        "way_through": np.rint(24 * elapsed / elapsed[:, -1:] + 0.01 + opens + closes),
        "notes_before": index + notes.before,
        "notes_after": notes.size + notes.after - 1 - index,
        "size": log_bin(notes.size + notes.before + notes.after, 2),
    }


def _repetition(
    notes: Notes, values: dict[str, Column], opens: Column, closes: Column
) -> tuple[dict[str, Column], Column]:
    """Each note's best repeats, and the pair channels with the last two still to be filled."""
    length = np.rint(values["length"].clip(-12, 20) * 0.4) + 5
    place = np.fmax(values["place"], 0)
    step = np.rint(values["interval_out"].clip(-9, 9) * 7 / 12) + 5
    symbols = np.stack((notes.pitch, step * 16 + length, place * 16 + length), axis=1)
    ahead, behind = likeness(symbols.astype(np.int16), notes.real)
    size, windows = len(ahead), np.arange(len(length))
    # From here on "ahead" is what starts on the next note, so both sides meet at one boundary.
    after = np.zeros_like(ahead)
    after[:-1, :-1] = ahead[1:, 1:]
    opening = np.concatenate((ahead[1:, 0], after[-1:, 0]))
    found = {
        "starts": after.max(axis=0),
        "ends": behind.max(axis=0),
        "like_opening": opening + opens,
        "like_ending": behind[:, notes.size[:, 0] - 1, windows] + closes,
        "starts_fresh": (np.maximum(after, behind) - behind).max(axis=0),
        "ends_fresh": (np.maximum(after, behind) - after).max(axis=0),
    }
    pairs = np.empty((len(windows), PAIR_CHANNELS, size, size), np.uint8)
    pairs[:, : len(ALPHABETS)] = after.transpose(2, 3, 0, 1)
    pairs[:, len(ALPHABETS) : -2] = behind.transpose(2, 3, 0, 1)
    return {
        f"{name}_{alphabet}": np.floor(column[:, :, index].T / 24)
        for name, column in found.items()
        for index, alphabet in enumerate(ALPHABETS)
    }, pairs


def _metrical_kin(next_in_bars: Column, pairs: Column) -> None:
    """Mark the boundaries that lie whole bars, and whole pairs of bars, apart."""
    barred = np.isfinite(next_in_bars[:, :1, None]) * np.uint8(255)
    for channel, bars in ((-2, 1), (-1, 2)):
        place = np.fmax(cyclic(next_in_bars * BAR_PARTS, bars * BAR_PARTS), 0).astype(np.uint8)
        pairs[:, channel] = (place[:, :, None] == place[:, None]) * barred
