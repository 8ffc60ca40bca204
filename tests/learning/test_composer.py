import random
from dataclasses import replace

import numpy as np
import pytest

import transphrase
from scripts.composing.composer import ComposerTask, batch_of
from scripts.composing.inventions import inventions
from scripts.composing.spelling import ABOVE_FINAL, BELOW_FINAL, CHOICES, context, spelled, written
from tests.tunes import song, songs
from transphrase.metre import bar_places

DIRECTIONS = pytest.mark.parametrize("backwards", [False, True])


def with_pickup_and_rests(seed):
    tune, rng = transphrase.from_record(song(seed)), random.Random(seed)
    duration = np.where(tune.duration == 4, rng.choice((2, 3, 4)), tune.duration)
    return replace(tune, duration=duration, bars=tune.bars + rng.choice((0, 0.5, 1)))


@DIRECTIONS
def test_a_spelled_tune_is_written_back_as_it_was(backwards):
    for seed in range(20):
        tune = with_pickup_and_rests(seed)
        again = written(tune, *spelled(tune, backwards), backwards)
        above_final = (tune.pitch - tune.pitch[-1]).clip(-BELOW_FINAL, ABOVE_FINAL)
        assert (again.pitch - again.pitch[-1]).tolist() == above_final.tolist()
        assert again.onset == pytest.approx(tune.onset)
        assert again.duration == pytest.approx(tune.duration)
        assert bar_places(again).position == pytest.approx(bar_places(tune).position)
        assert again.phrases.ends == tune.phrases.ends


@DIRECTIONS
def test_a_composer_sees_nothing_of_the_note_it_is_to_choose(backwards):
    tunes = [spelled(with_pickup_and_rests(seed), backwards) for seed in range(6)]
    whole, draws = batch_of(tunes), np.random.default_rng(0)
    for size in range(1, min(len(notes) for _, notes in tunes)):
        so_far = whole["notes"][:, :size].copy()
        so_far[:, -1] = draws.integers(CHOICES, size=(len(tunes), len(CHOICES)))
        seen = context([heading for heading, _ in tunes], so_far, newest=1)
        assert (seen[:, 0] == whole["tokens"][:, size - 1]).all()


@DIRECTIONS
def test_invented_tunes_are_new_and_phrased_as_their_models(tmp_path, monkeypatch, backwards):
    monkeypatch.setitem(ComposerTask.defaults, "width", 32)
    schedule = replace(ComposerTask.schedule, epochs=12, rate=0.02, batch_size=8)
    monkeypatch.setattr(ComposerTask, "schedule", schedule)
    models = [transphrase.from_record(r | {"meta": {"corpus": "essen"}}) for r in songs(90)]
    tunes = inventions(models[:80], models[80:], tmp_path / "composer.model", backwards, 0, 500)
    assert len(tunes) > 300
    assert not {np.diff(t.pitch).tobytes() for t in tunes} & {
        np.diff(m.pitch).tobytes() for m in models
    }
    closing = np.concatenate([tune.duration[tune.phrases.ends] for tune in tunes])
    assert np.mean(closing >= 3) > 0.8
    assert np.mean(np.concatenate([tune.duration for tune in tunes]) >= 3) < 0.15
