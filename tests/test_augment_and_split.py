import json
from collections import defaultdict

import pytest

import transphrase
from tests.tunes import SCALE, record, song, songs


def test_the_papers_transpositions(run):
    tune = song(1)
    found = run("augment", "--transpose", "-12:12", input=[tune]).records
    assert sorted(r["pitch"][0] - tune["pitch"][0] for r in found) == list(range(-12, 13))
    assert len({r["id"] for r in found}) == 25
    assert all(
        r["phrases"] == tune["phrases"] and r["meta"]["origin_id"] == "song1" for r in found[1:]
    )
    assert len(run("augment", input=[record([120])]).records) == 20


@pytest.mark.parametrize("seed", range(25))
def test_labels_keep_their_times(seed):
    tune = song(seed) | {"themes": {"ranked": [{"spans": [[2, 6], [6, 9]]}]}}
    tune["pitch"][1:10] = [60] * 9
    original, shifted, longer, recut = transphrase.augment(
        [transphrase.from_record(tune)], (), True, True, True, seed
    )

    def times(melody):
        spans = melody.themes.ranked[0].spans
        return melody.offset[melody.phrases.ends].tolist(), [
            (melody.onset[a], melody.offset[b - 1]) for a, b in spans
        ]

    assert times(recut) == times(shifted) == times(original)
    assert abs(len(recut) - len(original)) == 1
    assert (longer.duration != original.duration).nonzero()[0].tolist() == [len(original) - 1]


def test_a_scale_shift_stays_in_the_scale():
    pitches = SCALE[7:15]
    _, shifted = transphrase.augment([transphrase.from_record(record(pitches))], scale_shift=True)
    assert (
        len(
            {
                SCALE.index(new) - SCALE.index(old)
                for old, new in zip(pitches, shifted.pitch, strict=True)
            }
            - {0}
        )
        == 1
    )


def test_variants_and_copies_stay_together(run, tmp_path):
    tunes = songs(40)
    variants = [
        tune | {"id": f"{tune['id']}b", "pitch": [p + 2 for p in tune["pitch"][:-1]] + [50]}
        for tune in tunes
    ]
    copies = run("augment", "--scale-shift", "--split-merge", input=tunes + variants).stdout
    folds = defaultdict(set)
    for placed in run("split", "--folds", 5, input=copies).records:
        folds[placed["id"].partition("@")[0].removesuffix("b")].add(placed["meta"]["fold"])
    assert sorted(map(sorted, folds.values())) == [[fold] for fold in range(5) for _ in range(8)]
    run(
        "split",
        "--train",
        tmp_path / "a",
        "--test",
        tmp_path / "b",
        "--test-share",
        0.25,
        input=copies,
    )
    training, test = ([json.loads(line) for line in (tmp_path / name).open()] for name in "ab")
    assert (len(training), len(test)) == (180, 60)
