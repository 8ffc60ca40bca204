import json
from pathlib import Path

import jsonschema
import pytest

import transphrase
from tests.tunes import EXAMPLES, record, song
from transphrase import InputError, records
from transphrase.learning.architectures import in_torch
from transphrase.models import load_model
from transphrase.models.runtime import on_cpu
from transphrase.phrases import Segmenter
from transphrase.themes import cl

ROOT = Path(__file__).parent.parent
STORED = Path(__file__).with_name("stored")
SCHEMA = json.loads((ROOT / "docs" / "record.schema.json").read_text())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"v": 2}, "version 2"),
        ({"id": 7}, "id must be text"),
        ({"pitch": [60, 62]}, "one of each"),
        ({"pitch": [60, 62.5, 64]}, "whole MIDI numbers"),
        ({"pitch": ["60", 62, 64]}, "list of numbers"),
        ({"onset": [0, 2, 1]}, "note 2 starts before note 1"),
        ({"duration": [1, 0, 1]}, "greater than 0"),
        ({"onset": [0, 1, 1e12]}, "past the limit"),
        ({"bars": [4, 0]}, "bars must rise"),
        ({"meters": [[0, 3, 0]]}, "meters must list"),
        ({"phrases": {"ends": [1]}}, "add 2"),
        ({"phrases": {"ends": [2], "confidence": [0.5, 1]}}, "one number"),
        ({"themes": {"ranked": [{"spans": [[0, 2], [1, 3]]}]}}, "overlap"),
    ],
)
def test_a_bad_record_says_what_to_do(change, message):
    with pytest.raises(InputError, match=message):
        transphrase.from_record(record([60, 62, 64]) | change)


def test_stored_records_open_whole():
    for line in (STORED / "records-v1.jsonl").read_bytes().splitlines():
        assert json.loads(records.dumps(records.loads(line))) == {"v": 1} | json.loads(line)
        jsonschema.validate(json.loads(line), SCHEMA)


def test_a_stored_model_still_gives_its_answers():
    expected = [
        m
        for m in transphrase.read(STORED / "records-v1.jsonl")
        if m.phrases and m.phrases.by == "model-v1"
    ]
    found = list(transphrase.segment(expected, model=STORED / "model-v1.model"))
    assert len(found) == 3
    for ours, stored in zip(found, expected, strict=True):
        assert ours.phrases.ends == stored.phrases.ends
        assert ours.phrases.confidence == pytest.approx(stored.phrases.confidence, abs=0.005)


RUNTIMES = pytest.mark.parametrize("runtime", [on_cpu, lambda model: in_torch(model).trained()])


@RUNTIMES
def test_a_stored_model_with_advisers_still_gives_its_answers(runtime):
    step = Segmenter(model=STORED / "advised-v1.model", runtime=runtime)
    ((_, found),) = step.boundaries([transphrase.from_record(song(0))])
    expected = [0.338, 0.396, 0.446, 0.283, 0.487, 0.495]
    assert found[[0, 1, 8, 9, 40, 55]] == pytest.approx(expected, abs=2e-3)


def test_a_stored_ranker_without_a_section_network_still_gives_its_themes():
    tune = transphrase.from_record(song(0, "ABACABAD"))
    (found,) = transphrase.find_themes([tune], "refrain", model=STORED / "ranker-v1.model")
    themes = [
        (theme.spans[0], len(theme.spans), theme.extra["score"]) for theme in found.themes.ranked
    ]
    assert themes == [((0, 15), 4, pytest.approx(0.82, abs=0.005)), ((15, 29), 2, 1)]


@RUNTIMES
def test_a_stored_encoder_still_gives_its_vectors(runtime):
    tune = record([60, 62, 64, 67, 65], [1, 0.5, 0.5, 2, 1]) | {"onset": [0, 1, 2, 3, 6]}
    trained = runtime(load_model(STORED / "encoder-v1.model"))
    ((vector,),) = cl.embed([transphrase.from_record(tune)], [[(0, 5)]], trained)
    assert vector[:4] == pytest.approx([0.0292, 0.1036, 0.0485, -0.0191], abs=2e-4)


def test_output_follows_the_schema(run):
    for found in run("themes", EXAMPLES).records:
        jsonschema.validate(found, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(record([60.5]), SCHEMA)
