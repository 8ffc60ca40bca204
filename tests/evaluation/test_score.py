import json
import random

import mir_eval
import numpy as np
import pytest
from scipy import stats

import transphrase
from scripts.tables.themes import PUBLISHED, published_file
from tests.tunes import melody, record
from transphrase.evaluation.phrases import count_hits
from transphrase.evaluation.significance import paired
from transphrase.evaluation.themes import mirex
from transphrase.melody import Theme


def phrased(ends, id="tune", by="gold"):
    return record(range(60, 70), id=id, phrases={"by": by, "ends": ends})


def stored(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_both_conventions(run, tmp_path):
    gold = stored(tmp_path / "gold.jsonl", [phrased([2, 5, 9], "a"), phrased([9], "b")])
    guesses = [phrased([9], "b", "x"), phrased([2, 4, 7, 9], "a", "x")]
    a, b, row = run("score", "--gold", gold, "--pred", "-", "--per-melody", input=guesses).records
    assert (a["id"], a["f1"], b["interior"]["f1"]) == ("a", pytest.approx(4 / 7), None)
    assert (row["precision"], row["recall"], row["f1"]) == pytest.approx((0.75, 5 / 6, 11 / 14))
    assert row["interior"] == pytest.approx({"precision": 1 / 3, "recall": 1 / 2, "f1": 2 / 5})
    (loose,) = run("score", "--gold", gold, "--pred", "-", "--tolerance", 1, input=guesses).records
    assert loose["recall"] == 1


@pytest.mark.parametrize(
    ("guesses", "message"),
    [
        ([phrased([9], "a")], "no prediction for 1 of 2"),
        ([], "no prediction for 2 of 2"),
        ([phrased([9], "a"), phrased([9], "b") | {"pitch": [50] * 10}], "other notes"),
        ([phrased([9], "a"), phrased([9], "b"), phrased([1, 9], "b")], "stands twice"),
    ],
)
def test_the_test_set_never_shrinks(run, tmp_path, guesses, message):
    gold = stored(tmp_path / "gold.jsonl", [phrased([9], "a"), phrased([9], "b")])
    result = run("score", "--gold", gold, "--pred", "-", input=guesses, status=1)
    assert (message in result.stderr, result.stdout) == (True, b"")


def test_matching_with_a_tolerance_equals_mir_eval():
    rng = random.Random(0)
    for _ in range(300):
        reference, estimate = (sorted(rng.sample(range(25), rng.randint(1, 10))) for _ in range(2))
        slack = rng.randint(0, 3)
        expected = mir_eval.util.match_events(np.array(reference), np.array(estimate), slack)
        assert count_hits(reference, estimate, slack).hits == len(expected)


def test_several_systems_are_compared(run, tmp_path):
    ids = [str(number) for number in range(8)]
    gold = stored(tmp_path / "gold.jsonl", [phrased([4, 9], id) for id in ids])
    poor = stored(tmp_path / "poor.jsonl", [phrased([*range(int(id) % 3), 9], id) for id in ids])
    perfect, other = run("score", "--gold", gold, "--pred", gold, "--pred", poor).records
    (test,) = perfect["comparisons"]
    assert test["against"] == other["by"] == f"gold ({poor})"
    assert test["permutation_p"] == 2 / 2**8
    assert 0 < test["interval"][0] < test["difference"] == pytest.approx(1 - other["f1"])


@pytest.mark.parametrize("size", [9, 60])
def test_the_paired_tests_equal_scipy(size):
    one, other = np.random.default_rng(size).normal([[0.3], [0]], 1, (2, size))
    ours = paired(one, other, seed=0)
    permuted = stats.permutation_test(
        (one - other,), np.mean, permutation_type="samples", random_state=0
    )
    assert ours["t_test_p"] == pytest.approx(stats.ttest_rel(one, other).pvalue)
    assert ours["permutation_p"] == pytest.approx(permuted.pvalue, abs=0.02)
    resampled = stats.bootstrap((one - other,), np.mean, method="percentile", random_state=0)
    assert ours["interval"] == pytest.approx(resampled.confidence_interval, abs=0.08)


def test_theme_beats_count_from_the_barline():
    def themed(*spans, by="x"):
        return melody(
            [60] * 8,
            [0.5] * 8,
            bars=[0.5],
            meters=[[0, 4, 4]],
            themes={"by": by, "ranked": [{"spans": list(spans)}]},
        )

    (row,) = transphrase.score([themed([1, 3], by="a"), themed([0, 4], by="b")], [themed([2, 4])])
    assert row["annotators"]["a"]["f1"] == pytest.approx(2 / 3)
    assert row["annotators"]["b"]["kappa"] == pytest.approx(8 / 13)
    assert (row["f1"], row["coverage"]) == pytest.approx(((2 / 3 + 4 / 5) / 2, 2 / 5))
    (everything,) = transphrase.score([themed([1, 3])], [themed([0, 8])])
    assert (everything["kappa"], everything["coverage"]) == (0, 1)


def test_the_mirex_measures_equal_mir_eval():
    rng = random.Random(0)

    def themes():
        return [
            Theme(
                [
                    (start + rng.randint(0, 2), start + rng.randint(7, 10))
                    for start in rng.sample(range(0, 80, 10), rng.randint(1, 4))
                ]
            )
            for _ in range(rng.randint(1, 4))
        ]

    for _ in range(200):
        sides = themes(), themes()
        points = [
            [[[(note, 60) for note in range(*span)] for span in theme.spans] for theme in side]
            for side in sides
        ]
        for name, ours in mirex(*sides).items():
            expected = getattr(mir_eval.pattern, f"{name}_FPR")(*points)
            assert (ours["f1"], ours["precision"], ours["recall"]) == pytest.approx(expected)


def test_the_published_files_give_the_published_means(archive):
    songs = sorted(archive("theme-annotations").iterdir())

    def labelled(name):
        return [
            record
            for song in songs
            for record in transphrase.label(
                transphrase.read(song / f"{song.name}_Annotator_0.mid"),
                published_file(song, name),
                name,
            )
        ]

    gold = [record for number in range(3) for record in labelled(f"Annotator_{number}")]
    rows = transphrase.score(gold, {name: labelled(name) for name in PUBLISHED})
    assert [row["f1"] for row in rows] == pytest.approx(
        [f1 for _, f1 in PUBLISHED.values()], abs=0.005
    )
