"""What the default segmenter does about a tune that it is in doubt about."""

from dataclasses import replace

import numpy as np
import pytest

import transphrase
from scripts.fitting import fitted
from scripts.judge import JudgeTask
from tests.tunes import melody, songs
from transphrase.learning.conditions import medley
from transphrase.models import bundled, load_model, write_model
from transphrase.models.runtime import Trained, on_cpu
from transphrase.phrases import Segmenter, cadence, phrasings
from transphrase.phrases.method import Taste
from transphrase.phrases.windows import NoteTable, Window


def batch(*tunes):
    return NoteTable(tunes).batch([Window(at, 0, len(tune)) for at, tune in enumerate(tunes)])


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The bundled network without its advisers."""
    model, path = load_model(bundled("cadence")), tmp_path_factory.mktemp("models") / "alone.model"
    with path.open("wb") as file:
        write_model(file, model.card | {"advisers": {}}, model.arrays, model.member("network.onnx"))
    return path


def probabilities(tunes, model=None, **taste):
    return [p for _, p in Segmenter(model=model, taste=Taste(**taste)).boundaries(tunes)]


def test_only_tunes_in_doubt_are_reconsidered(essen_test, alone):
    tunes = [tune for tune in essen_test if len(tune) <= cadence.WINDOW_NOTES]
    before, after = probabilities(tunes, alone), probabilities(tunes)
    in_doubt = [(abs(np.log(p / (1 - p)) - cadence.CUT) < cadence.DOUBT)[:-1].any() for p in before]
    assert [(p != q).any() for p, q in zip(before, after, strict=True)] == in_doubt
    assert 0.1 < np.mean(in_doubt) < 0.35


@pytest.mark.parametrize(("joined", "taste"), [(True, {}), (False, {"style": "chinese"})])
def test_long_melodies_and_chosen_styles_are_left_alone(essen_test, alone, joined, taste):
    tunes = [medley(essen_test[:40])] if joined else essen_test[:40]
    both = (np.concatenate(probabilities(tunes, model, **taste)) for model in (alone, None))
    assert np.array_equal(*both)


def test_fine_tuning_leaves_the_advisers_behind(tmp_path):
    tunes = [transphrase.from_record(record) for record in songs(12)]
    transphrase.train(tunes, tmp_path / "own.model", start="cadence", epochs=1)
    assert list(load_model(bundled("cadence")).advisers) == ["scholar", "judge"]
    assert not load_model(tmp_path / "own.model").advisers


@pytest.mark.parametrize("seed", range(30))
def test_likely_phrasings_against_all_phrasings(seed):
    draws = np.random.default_rng(seed)
    tunes = [melody([60] * size) for size in draws.integers(1, phrasings.DOUBTS + 2, 4)]
    odds = draws.normal(0, 3, (len(tunes), 8))
    found = phrasings.likely(odds, batch(*tunes))
    for index, tune in enumerate(tunes):
        inner = odds[index, : len(tune) - 1]
        every = {
            (*flags, 1, *[0] * (8 - len(tune))): inner @ flags - inner.clip(0).sum()
            for flags in np.ndindex((2,) * len(inner))
        }
        own = found.tune == index
        kept = [tuple(flags) for flags in found.is_end[own].tolist()]
        assert len(set(kept)) == len(kept)
        assert found.odds[own] == pytest.approx([every[flags] for flags in kept])
        best = sorted(every, key=every.get, reverse=True)[: phrasings.MOST_PHRASINGS]
        assert {flags for flags in best if every[flags] > -phrasings.MARGIN} <= set(kept)


@pytest.mark.filterwarnings("error")
def test_the_judge_takes_any_tune():
    draws, judge = (
        np.random.default_rng(0),
        on_cpu(load_model(bundled("cadence")).advisers["judge"]),
    )
    for size in draws.integers(1, 40, 200).tolist():
        gaps = draws.choice([0, 1e-3, 1 / 3, 0.5, 1, 1, 7, 900], size)
        fields = draws.choice([{}, {"bars": [-2.5]}, {"bars": [0.5, 7], "meters": [[0, 13, 8]]}])
        tune = melody([60] * size, (gaps + 1e-3).tolist(), **fields)
        notes = batch(replace(tune, onset=gaps.cumsum()))
        odds = draws.normal(0, draws.choice([0.1, 3, 30]), notes.real.shape).clip(-30, 30)
        assert abs(phrasings.judged(odds, notes, judge) - odds).max() < 1


def test_a_judge_moves_a_doubtful_end_and_no_sure_one():
    odds = np.full((1, 16), -9.0)
    odds[0, [3, 7, 11, 12]] = 9, 9, -0.3, 0.3
    four_notes = phrasings.VOCABULARY.firsts[0] + 3
    fours = Trained(lambda batch: 1.0 * (batch["tokens"][:, :, 0] == four_notes), {}, None)
    notes = batch(melody([60] * 16))
    after = phrasings.judged(odds, notes, fours)
    assert np.flatnonzero(after[0] > 0).tolist() == [3, 7, 11]
    assert np.flatnonzero(after != odds).tolist() == [11, 12]
    unmoved = replace(fours, run=lambda batch: np.zeros(batch["tokens"].shape[:2]))
    assert np.array_equal(phrasings.judged(odds, notes, unmoved), odds)


def test_a_judge_learns_how_long_phrases_are(tmp_path, monkeypatch):
    schedule = replace(JudgeTask.schedule, epochs=6, rate=1e-2, batch_size=8)
    monkeypatch.setattr(JudgeTask, "schedule", schedule)
    tunes = [transphrase.from_record(record) for record in songs(110)]
    segmenter, draws = on_cpu(load_model(bundled("cadence"))), np.random.default_rng(0)

    def unsure(inputs):
        odds = segmenter.run(inputs).clip(-4, 1)
        return odds + draws.normal(0, 1.5, odds.shape)

    path = tmp_path / "judge.model"
    task = JudgeTask(replace(segmenter, run=unsure))
    fitted(lambda: task, path, tunes[:80], tunes[80:], 0, exported=True)
    judge, right = on_cpu(load_model(path)), []
    for tune in tunes[80:]:
        notes, first = batch(tune), tune.phrases.ends[0]
        odds = np.full(notes.real.shape, -9.0)
        odds[0, tune.phrases.ends] = 9
        odds[0, [first, first + 1]] = -0.1, 0.1
        after = phrasings.judged(odds, notes, judge)[0]
        right.append(after[first] > 0 > after[first + 1])
    assert np.mean(right) > 0.9
