import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

import transphrase
from tests.conftest import BIN
from tests.tunes import song, songs
from transphrase.learning.architectures import TASKS, in_torch
from transphrase.learning.attention import Attention
from transphrase.models import bundled, load_model, write_model
from transphrase.phrases import METHODS, Segmenter

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}
SMALL = {"width": 16}


def melodies(count):
    return [transphrase.from_record(record) for record in songs(count)]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.mark.parametrize("method", [name for name in METHODS if name in TASKS])
def test_the_exported_network_agrees_with_torch(essen_test, method, device):
    tunes = [*essen_test[::15], transphrase.from_record(song(0, "ABCD" * 8))]
    eager = Segmenter(method, runtime=lambda model: in_torch(model, device).trained())
    for ours, theirs in zip(
        Segmenter(method).boundaries(tunes), eager.boundaries(tunes), strict=True
    ):
        assert ours.is_end.tolist() == theirs.is_end.tolist()
        assert ours.probability is None or np.allclose(
            ours.probability, theirs.probability, atol=1e-3
        )


@pytest.mark.parametrize(
    "arch", ["cadence", "transphrase", "bilstm-crf", "cnn-crf", "random-forest"]
)
def test_each_supervised_architecture_learns(tmp_path, arch, device):
    tunes, model = melodies(150), tmp_path / "own.model"
    settings = {"trees": 3} if arch == "random-forest" else {"width": 32}
    schedule = {"epochs": 6, "batch_size": 8, "rate": 1e-2}
    transphrase.train(tunes[:120], model, arch=arch, settings=settings, device=device, **schedule)
    (row,) = transphrase.score(tunes[120:], transphrase.segment(tunes[120:], model=model))
    assert row["by"] == "own"
    assert row["interior"]["f1"] > 0.9


@pytest.mark.parametrize("arch", ["rbm", "etpr", "theme-encoder"])
def test_the_unsupervised_ones_need_no_labels(tmp_path, arch, device):
    tunes = [transphrase.from_record(record | {"phrases": None}) for record in songs(80)]
    log = transphrase.train(
        tunes, tmp_path / "own.model", arch=arch, epochs=10, batch_size=16, device=device
    )
    first, last = (next(iter(row["validation"].values())) for row in (log[0], log[-1]))
    assert last > first + 0.05
    use = transphrase.find_themes if arch == "theme-encoder" else transphrase.segment
    (found,) = use(tunes[:1], model=tmp_path / "own.model")
    assert (found.themes or found.phrases).by == "own"


@pytest.mark.parametrize("settings", [{"elmo": False}, {"intra_heads": 0}, {"pretrain_epochs": 1}])
def test_the_ablations_are_settings_of_one_model(tmp_path, settings):
    transphrase.train(
        melodies(12), tmp_path / "m", arch="transphrase", settings=SMALL | settings, epochs=2
    )
    model = load_model(tmp_path / "m")
    assert any("context" in name for name in model.arrays) == settings.get("elmo", True)
    assert len(Attention(model)(melodies(1)[0])["free"]) == 8 - settings.get("intra_heads", 4)


def test_intra_phrase_heads_attend_inside_the_phrase(essen_test):
    attention, shares = Attention(load_model(bundled("transphrase"))), []
    for tune in essen_test[::10]:
        phrase = np.searchsorted(tune.phrases.ends, np.arange(len(tune)))
        shares.append(
            [
                (heads * (phrase[:, None] == phrase)).sum(2).mean()
                for heads in attention(tune).values()
            ]
        )
    free, intra = np.mean(shares, 0)
    assert intra > max(2 * free, 0.7)


def test_a_killed_run_resumes_to_the_same_model(run, tmp_path):
    data = tmp_path / "data.jsonl"
    transphrase.write(melodies(60), data)
    arguments = [data, "--set", "width=16", "--epochs", "12", "--seed", "3", "--out"]
    with subprocess.Popen(
        [BIN / "train", *arguments, tmp_path / "a"], stdout=subprocess.PIPE, env=ONE_THREAD
    ) as process:
        assert json.loads(process.stdout.readline())["epoch"] == 1
        process.kill()
    assert not (tmp_path / "a").exists()
    resumed = run("train", *arguments, tmp_path / "a", env=ONE_THREAD).records
    whole = run("train", *arguments, tmp_path / "b", env=ONE_THREAD).records
    assert resumed[0]["epoch"] > 1
    assert [row["loss"] for row in resumed] == [row["loss"] for row in whole[-len(resumed) :]]
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "data.jsonl"]


def test_folds_and_early_stopping(tmp_path):
    log = transphrase.train(
        melodies(30), tmp_path / "m.model", settings=SMALL, folds=3, epochs=40, patience=1, rate=0.3
    )
    assert {row["fold"] for row in log} == {1, 2, 3}
    assert len(log) < 60
    card = load_model(tmp_path / "m.model").card
    assert max(card["cross_validation"]["scores"]) == card["validation"]["log_likelihood"]


def test_fine_tuning_teaches_a_users_own_habit(tmp_path):
    def halved(record):
        ends = [
            note for note in range(len(record["onset"]) - 1) if record["onset"][note + 1] % 8 == 0
        ]
        return transphrase.from_record(
            record | {"phrases": {"ends": [*ends, len(record["onset"]) - 1]}}
        )

    tunes = [halved(record) for record in songs(60)]
    transphrase.train(tunes[:40], tmp_path / "mine", start="cadence", epochs=8, batch_size=8)
    before, after = (
        transphrase.score(tunes[40:], transphrase.segment(tunes[40:], model=m))[0]["f1"]
        for m in (None, tmp_path / "mine")
    )
    assert after > max(before + 0.05, 0.9)
    assert "essen" in load_model(tmp_path / "mine").card["data"]


def test_fine_tuning_takes_smaller_steps_on_fewer_melodies(tmp_path):
    def rate(count, **options):
        out = tmp_path / f"{count}.model"
        transphrase.train(melodies(count), out, start="cadence", epochs=1, **options)
        return load_model(out).card["schedule"]["rate"]

    assert 3 * rate(20) < rate(80) < rate(21, rate=1e-3) == 1e-3


def test_a_student_learns_from_its_teacher_more_than_from_labels(tmp_path, device):
    tunes = melodies(100)
    mute = [
        transphrase.from_record(r | {"phrases": {"ends": [len(r["pitch"]) - 1]}})
        for r in songs(100)
    ]
    transphrase.train(
        mute[:80],
        tmp_path / "m",
        tunes[80:],
        settings={"width": 32},
        teachers=("cadence",),
        device=device,
        epochs=6,
        batch_size=8,
    )
    assert load_model(tmp_path / "m").card["validation"]["interior_f1"] > 0.7


def test_only_melodies_in_the_expert_style_learn_from_its_teacher(tmp_path):
    expert = load_model(bundled("cadence"))
    with (tmp_path / "expert").open("wb") as file:
        config = expert.card["config"] | {"only_style": "dutch"}
        write_model(file, expert.card | {"config": config}, expert.arrays)
    found = []
    for style in ("dutch", "jazz"):
        mute = [
            transphrase.from_record(
                r | {"phrases": {"ends": [len(r["pitch"]) - 1]}, "meta": {"style": style}}
            )
            for r in songs(80)
        ]
        log = transphrase.train(
            mute,
            tmp_path / style,
            melodies(100)[80:],
            settings={"width": 32, "expert_style": "dutch"},
            teachers=(tmp_path / "expert",),
            epochs=6,
            batch_size=8,
        )
        found.append(log[-1]["validation"]["interior_f1"])
    assert found[0] > 0.7 > 0.3 > found[1]


@pytest.mark.parametrize(
    ("options", "records", "status", "message"),
    [
        ((), [song(1) | {"phrases": None}], 1, "no phrases to learn from"),
        (("--set", "wdith=3"), songs(3), 2, "choose from width"),
        (("--device", "cuda"), songs(3), 2, "no CUDA card"),
    ],
)
def test_mistakes_cost_one_line(run, tmp_path, options, records, status, message):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    error = run(
        "train", "--out", tmp_path / "m", *options, input=records, status=status, env=hidden
    ).stderr
    assert (message in error, error.count("\n")) == (True, 1)
    assert not any(Path(tmp_path).iterdir())
