import random

import numpy as np
import pytest

import transphrase
from tests.tunes import melody, song
from transphrase import records
from transphrase.learning import variants
from transphrase.learning.conditions import roughened


@pytest.mark.parametrize(
    "change",
    [
        variants.phrases_dropped_or_repeated,
        variants.other_pitches,
        variants.other_dots,
        variants.beat_gained_or_lost,
    ],
)
def test_a_variant_keeps_its_labels_on_the_long_notes(change):
    changed = 0
    for seed in range(40):
        tune = transphrase.from_record(song(seed, "ABACD"))
        variant = change(tune, random.Random(seed))
        ends = variant.phrases.ends
        assert (variant.duration[ends] >= 3).all()
        assert set(np.diff(ends)) <= set(np.diff([-1, *tune.phrases.ends]))
        changed += not variant.same_notes(tune)
    assert changed > 30


def test_any_draw_of_any_labelled_melody_is_a_valid_record(essen):
    odd = [
        melody([60], phrases={"ends": [0]}),
        melody([60] * 6, phrases={"ends": [0, 1, 2, 5]}, bars=[], meters=[[0, 3, 4]]),
        transphrase.from_record(
            song(0) | {"bars": [1], "onset": [n // 3 for n in range(len(song(0)["pitch"]))]}
        ),
    ]
    rng = random.Random(0)
    for tune in [*essen[::10], *odd * 100]:
        drawn = records.loads(records.dumps(roughened(tune, [tune], rng)))
        assert drawn.phrases.ends[-1] == len(drawn) - 1
