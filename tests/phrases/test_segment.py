import random
from dataclasses import replace

import pytest

import transphrase
from tests.tunes import EXAMPLES, record, song, songs
from transphrase.learning.conditions import without_bars
from transphrase.models import bundled
from transphrase.phrases import METHODS


def f1(gold, *arguments, **options):
    return transphrase.score(gold, transphrase.segment(gold, *arguments, **options))[0]["f1"]


def layers(melodies):
    return [(m.phrases.ends, m.phrases.confidence) for m in melodies]


def test_the_main_job(run, tmp_path):
    gold = tmp_path / "gold.jsonl"
    gold.write_bytes(run("corpus", "essen", "--split", "test", "--region", "europe").stdout)
    guesses = run("segment", "--method", "transphrase", gold).stdout
    (row,) = run("score", "--gold", gold, "--pred", "-", input=guesses).records
    assert (row["by"], row["melodies"]) == ("transphrase", 736)
    assert row["f1"] >= 0.86


def test_pause_gives_the_published_figures(essen):
    europe = [m for m in essen if m.meta["region"] == "europe"]
    (row,) = transphrase.score(europe, transphrase.segment(europe, "pause"))
    assert [round(100 * row[name]) for name in ("precision", "recall", "f1")] == [98, 48, 60]


FLOORS = {
    "cadence": 0.94,
    "bilstm-crf": 0.84,
    "cnn-crf": 0.82,
    "random-forest": 0.77,
    "grouper": 0.71,
}
FLOORS |= {"etpr": 0.63, "lbdm": 0.62, "rbm": 0.57}


@pytest.mark.parametrize("method", FLOORS)
def test_each_method_keeps_its_level(essen_test, method):
    assert f1(essen_test, method) > FLOORS[method]


def test_the_default_needs_no_bars(essen_test):
    assert f1([without_bars(m) for m in essen_test]) > 0.92


@pytest.mark.parametrize("method", METHODS)
def test_a_result_depends_on_neither_neighbours_nor_labels(essen_test, method):
    step, tunes = transphrase.segmenter(method), essen_test[::12]
    alone = [step([replace(tune, phrases=None, meta={})])[0] for tune in tunes]
    assert layers(step(essen_test)[::12]) == layers(alone)


@pytest.mark.parametrize("method", METHODS)
def test_odd_melodies(run, method):
    odd = [
        record([60], id="one note"),
        record([0, 127], [1e-3, 5000], id="extremes", bars=[], meters=[]),
        record(range(50, 80), id="unseen metre", bars=[0.5, 7], meters=[[0, 13, 8], [7, 1000, 1]]),
        record([60] * 20, id="chord") | {"onset": [-3] * 20, "bars": [2]},
        song(1) | {"phrases": "not even looked at", "mine": {"kept": [1]}},
    ]
    result = run("segment", "--method", method, input=odd)
    assert result.stderr == ""
    assert [r["phrases"]["ends"][-1] for r in result.records] == [len(r["pitch"]) - 1 for r in odd]
    assert result.records[-1]["mine"] == {"kept": [1]}
    assert result.records[0]["phrases"]["model"]["name"] == method


@pytest.mark.parametrize("method", ["cadence", "transphrase"])
def test_a_hundred_thousand_notes(method):
    rng = random.Random(0)
    long = transphrase.from_record(song(0, "".join(rng.choices("ABCDEFGHIJKL", k=7600))))
    assert len(long) > 100_000
    (found,) = transphrase.segment([long], method)
    assert len(set(found.phrases.ends) & set(long.phrases.ends)) > 0.9 * 7600


def test_transposition_changes_nothing(essen_test):
    moved = [replace(m, pitch=m.pitch + k % 25 - 12) for k, m in enumerate(essen_test)]
    assert layers(transphrase.segment(moved)) == layers(transphrase.segment(essen_test))


def test_granularity_and_style_change_the_phrasing(essen_test):
    def count(**options):
        return sum(len(m.phrases.ends) for m in transphrase.segment(essen_test, **options))

    assert count(granularity=-2) < 0.95 * count() < 0.9 * count(granularity=2)
    assert count(style="jazz") < 0.9 * count(style="european")


def test_the_example_tunes(run):
    guesses, gold = (
        run("segment", EXAMPLES).records,
        run("read", EXAMPLES, "--phrases", "lines").records,
    )
    for guess, truth in zip(guesses, gold, strict=True):
        assert set(truth["phrases"]["ends"]) <= set(guess["phrases"]["ends"])
        assert all(0.4 < p <= 1 for p in guess["phrases"]["confidence"])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("--method", "magic"), 2, "choose from cadence"),
        (("--method", "pause", "--style", "jazz"), 2, "default method"),
        (("--model", EXAMPLES), 1, "not a model"),
        (("--model", bundled("theme-encoder")), 2, "finds phrases"),
    ],
)
def test_mistakes_cost_one_line(run, arguments, status, message):
    error = run("segment", *arguments, input=songs(1), status=status).stderr
    assert message in error
    assert error.count("\n") == 1
