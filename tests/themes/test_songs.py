"""Melodies that are long enough to have sections."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

import transphrase
from tests.tunes import SCALE, record, song
from transphrase.learning.export import to_onnx
from transphrase.learning.loop import fit
from transphrase.learning.sections import SectionsTask
from transphrase.melody import phrase_spans
from transphrase.models import bundled, load_model, write_model
from transphrase.models.runtime import on_cpu
from transphrase.themes import sections


def with_sections(seed):
    """Ten lines in a random form, whose most frequent is the first theme."""
    rng = random.Random(seed)
    form = "".join(rng.sample("AAAAABBBCC", 10))
    tune = song(seed, form)
    spans = phrase_spans(tune["phrases"]["ends"])
    ranked = [
        {"spans": [list(span) for span, own in zip(spans, form, strict=True) if own == letter]}
        for letter in "ABC"
    ]
    return transphrase.from_record(tune | {"themes": {"ranked": ranked}})


def lead(tune, trained):
    """How much likelier the network finds the first theme's notes than the others."""
    inside = np.zeros(len(tune), bool)
    for start, stop in tune.themes.ranked[0].spans:
        inside[start:stop] = True
    opinion = sections.opinion(tune, trained)
    return opinion[inside].mean() - opinion[~inside].mean()


def test_the_bundled_network_prefers_the_most_repeated_section():
    trained = on_cpu(load_model(bundled("theme-ranker")))
    assert np.mean([lead(with_sections(seed), trained) for seed in range(20)]) > 0.3


def test_the_network_learns_from_themes_and_exports(tmp_path):
    torch.manual_seed(0)
    tunes, task = [with_sections(seed) for seed in range(130)], SectionsTask({"width": 24})
    schedule = replace(task.schedule, epochs=8)
    list(fit(task, tunes[:120], tunes[120:], schedule, 0, tmp_path / "checkpoint", ""))
    example = task.batches(tunes[:2], 2, random.Random(0))[0]()
    with (tmp_path / "m").open("wb") as file:
        write_model(
            file, {"arch": "x", "config": {}}, {}, to_onnx(task.network, task.inputs, example)
        )
    exported, eager = (
        [lead(tune, trained) for tune in tunes[120:]]
        for trained in (on_cpu(load_model(tmp_path / "m")), task.trained())
    )
    assert np.allclose(exported, eager, atol=1e-3)
    assert np.mean(exported) > 0.3


def test_a_stored_ranker_without_a_section_network_still_opens(run, tmp_path):
    with (tmp_path / "old.model").open("wb") as file:
        write_model(file, {"arch": "theme-ranker"}, load_model(bundled("theme-ranker")).arrays)
    arguments = ("--method", "refrain", "--model", tmp_path / "old.model")
    (found,) = run("themes", *arguments, input=[song(0, "ABACADAEAF")]).records
    assert len(found["themes"]["ranked"][0]["spans"]) == 5


def test_a_songs_themes_do_not_depend_on_its_key():
    tunes = [with_sections(seed) for seed in range(12)]
    moved = [replace(tune, pitch=tune.pitch + k - 5) for k, tune in enumerate(tunes)]
    assert [m.themes for m in transphrase.find_themes(moved)] == [
        m.themes for m in transphrase.find_themes(tunes)
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"bars": [30, 34]},
        {"bars": [0, 0.001, 7, 7.5, 90, 94], "meters": [[0, 13, 8], [7, 4, 4]]},
        {"bars": [0, 1e-4]},
        {"duration": [5000] * 160},
        {"onset": [0] * 80 + [200] * 80},
        {"pitch": [0, 127] * 80},
    ],
)
def test_odd_songs(run, fields):
    odd = record([60, 62, 64, 67, 65, 64, 62, 62] * 20, bars=list(range(0, 204, 4))) | fields
    result = run("themes", input=[odd])
    assert result.stderr == ""
    transphrase.from_record(result.records[0])


def test_cl_counts_bars_afresh_after_a_pickup_and_an_interlude(run):
    tune = song(3, "A")
    size = len(tune["pitch"]) + 1
    again = {
        "id": "twice",
        "pitch": [55, *tune["pitch"]] * 2,
        "onset": [start + time for start in (4, 32) for time in (-1, *tune["onset"])],
        "duration": [1, *tune["duration"]] * 2,
        "bars": list(range(0, 48, 4)),
    }
    (found,) = run("themes", "--method", "cl", "--eps", 0.01, input=[again]).records
    middle = 1 + tune["onset"].index(8)
    assert [theme["spans"] for theme in found["themes"]["ranked"]] == [
        [[start, stop], [start + size, stop + size]]
        for start, stop in ((1, middle), (middle, size))
    ]


def test_cl_joins_a_line_with_its_staccato_and_its_sequence_and_no_other(run):
    steps = np.array([7, 9, 8, 11, 10, 7, 12, 9])
    lines = (steps, steps[[5, 0, 6, 2, 7, 3, 1, 4]] - 3, steps, steps + 1)
    tune = record([SCALE[step] for line in lines for step in line], bars=list(range(0, 32, 4)))
    tune["duration"][16:23] = [0.4] * 7
    (found,) = run("themes", "--method", "cl", input=[tune]).records
    assert found["themes"]["ranked"] == [{"spans": [[0, 8], [16, 24], [24, 32]]}]


def test_the_default_keeps_its_level_on_pop909(archive):
    gold = list(transphrase.load_corpus("pop909-structure", archive("pop909-structure"), "test"))
    (row,) = transphrase.score(gold, transphrase.find_themes(gold[::2]), task="themes")
    assert row["kappa"] > 0.5
