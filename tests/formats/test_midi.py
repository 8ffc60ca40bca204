import random
import struct

import mido
import numpy as np
import pytest

from tests.tunes import accompaniment, midi, notes, one, song, triples
from transphrase import InputError
from transphrase.metre import seconds_at

TWO = [(60, 0, 1), (62, 1, 1)]
TUNE = song(3, "ABACAB")
LINE = triples(TUNE)


def read(*tracks, **details):
    return one(midi(*tracks, **details), "t.mid")


def raw(events, division=480):
    body = bytes.fromhex(events + "00ff2f00")
    return struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, division, b"MTrk", len(body)) + body


def test_a_riff_wrapper():
    data = midi(TWO)
    riff = (
        b"RIFF"
        + struct.pack("<I", len(data) + 12)
        + b"RMIDdata"
        + struct.pack("<I", len(data))
        + data
    )
    assert notes(one(riff, "t.rmi")) == TWO


def test_smpte_timing():
    assert notes(one(raw("00903c40 8374803c00 00903e40 8374803e00", 0xE728), "t.mid")) == TWO


def test_a_key_that_does_not_exist():
    found = one(raw("00ff59020800 00903c40 8360803c00 00903e40 8360803e00"), "t.mid")
    assert notes(found) == TWO
    assert "key" not in found.meta


def test_running_status_across_a_system_exclusive_message():
    assert notes(one(raw("00903c40 83603c00 00f0037e7ff7 003e40 83603e00"), "t.mid")) == TWO


def test_a_note_of_no_length_is_dropped():
    assert notes(read([(55, 0, 0), (60, 1, 1)])) == [(60, 1, 1)]


def test_a_note_across_a_barline_stays_one():
    assert notes(read([(60, 3, 2)], meter=(4, 4))) == [(60, 3, 2)]


def test_type_2_plays_its_sequences_in_turn():
    assert read(TWO, TWO, type=2).onset.tolist() == [0, 1, 2, 3]


def test_a_change_of_instrument_loses_no_notes():
    events = [
        (time, mido.Message("program_change", program=program))
        for time, program in ((0, 40), (32, 73), (64, 40))
    ]
    assert notes(read({"notes": LINE, "events": events})) == LINE


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 0, 1), (1, 3, 2, 0)])
def test_the_melody_is_found_without_names(order):
    drums = {"notes": [(70 + beat % 5, beat, 0.25) for beat in range(96)], "channel": 9}
    tracks = [LINE, *accompaniment(24), drums]
    found = read(*(tracks[index] for index in order))
    assert notes(found) == LINE
    assert found.meta["track"] == {"number": order.index(0) + 1, "name": "", "chosen_by": "notes"}


def test_the_top_voice_of_a_hymn():
    voices = [[(pitch + shift, *rest) for pitch, *rest in LINE] for shift in (-12, -5, 0, 7)]
    assert read(*voices).meta["track"]["number"] == 4


def test_a_name_wins_and_the_option_overrides_it():
    bass, _ = accompaniment(24)
    data = midi({"notes": LINE, "name": "Flûte"}, {"notes": bass, "name": "Lead Vocal"})
    assert notes(one(data, "t.mid")) == bass
    assert notes(one(data, "t.mid", track="flûte")) == LINE
    with pytest.raises(InputError, match="choose from 1 Flûte, 2 Lead Vocal"):
        one(data, "t.mid", track="7")


def test_the_top_line_of_a_polyphonic_part():
    bass, _ = accompaniment(24)
    assert notes(read([*LINE, *bass])) == LINE


@pytest.mark.parametrize("held", [0.5, 0.8, 1.15])
def test_played_timing_makes_no_rest_and_loses_no_note(held):
    rng = random.Random(1)
    written = [(p, o + 4, d / 4 if d == 4 else d) for p, o, d in LINE]
    longest = [
        min(held, 0.98) if p == later[0] else held
        for (p, *_), later in zip(written, [*written[1:], [0]], strict=True)
    ]
    found = read(
        [
            (p, o + rng.gauss(0, 0.02), d * share)
            for (p, o, d), share in zip(written, longest, strict=True)
        ]
    )
    assert found.onset.tolist() == [onset for _, onset, _ in written]
    assert np.flatnonzero(found.rest_after).tolist() == TUNE["phrases"]["ends"][:-1]


def test_bars_that_fit_are_trusted():
    found = read(LINE, *accompaniment(24), meter=(4, 4))
    assert (found.meta["bars_from"], found.bars.tolist()) == ("file", TUNE["bars"])


@pytest.mark.parametrize(
    ("shift", "meter"), [(1, (4, 4)), (0.375, (4, 4)), (2, (1, 4)), (0, (3, 4))]
)
def test_bars_that_do_not_fit_are_estimated(shift, meter):
    found = read(triples(TUNE, shift), *accompaniment(24, shift), meter=meter)
    assert found.meta["bars_from"] == "estimated"
    assert {bar + shift for bar in TUNE["bars"]} <= set(found.bars.tolist())


def test_a_recording_made_without_a_click():
    tracks = [
        [(p, 1.37 * o + 0.3, 1.37 * d) for p, o, d in track] for track in (LINE, *accompaniment(24))
    ]
    found = read(*tracks, meter=(4, 4))
    assert np.diff(found.onset).tolist() == np.diff(TUNE["onset"]).tolist()
    downbeats = seconds_at(found, found.bars)
    assert max(abs(downbeats - (1.37 * bar + 0.3) / 2).min() for bar in TUNE["bars"]) < 0.07


def test_notes_with_no_pulse_get_no_bars():
    rng = random.Random(2)
    onsets = np.cumsum([rng.uniform(0.3, 1.9) for _ in range(120)])
    found = read([(rng.randrange(60, 72), onset, 0.25) for onset in onsets], meter=(4, 4))
    assert (found.bars, len(found)) == (None, 120)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (midi(LINE)[:-40], "cut short"),
        (midi({"notes": TWO, "channel": 9}), "only drums"),
    ],
)
def test_refusals(data, cause):
    with pytest.raises(InputError, match=cause):
        one(data, "t.mid")
