import csv
import json
import random
import re

import mido
import mir_eval
import music21
import numpy as np
import pytest

import transphrase
from tests.tunes import accompaniment, melody, midi, notes, song, triples
from transphrase.writers import FORMATS

TRICKY = [
    "<script>",
    "=1+1",
    "../x",
    "$x^$",
    "[bold]",
    "\x1b[31m",
    "茉莉花",
    "a",
    "A",
    "con",
    "100% & \\u0041\nK:D",
]
ROUND_TRIPS = ("midi", "musicxml", "kern", "abc", "csv")


@pytest.mark.parametrize("format", ROUND_TRIPS)
def test_five_hundred_essen_tunes_come_back(essen, tmp_path, format):
    tunes = essen[::17][:500]
    for tune, path in zip(tunes, transphrase.export(tunes, format, tmp_path), strict=True):
        (back,) = transphrase.read(path)
        assert (notes(back), back.phrases.ends) == (notes(tune), tune.phrases.ends), tune.id
        if format == "midi":
            track = mido.MidiFile(path).tracks[1]
            assert [m.note for m in track if m.type == "note_on"] == tune.pitch.tolist()
        elif format != "csv":
            assert np.array_equal(back.bars, tune.bars), tune.id
            heads = music21.converter.parse(path, forceSource=True).flatten().notes
            assert [
                n.pitch.midi for n in heads if not n.tie or n.tie.type == "start"
            ] == tune.pitch.tolist(), tune.id


@pytest.mark.parametrize("format", ROUND_TRIPS)
def test_triplets_pickups_and_changes_of_metre_come_back(tmp_path, format):
    rng = random.Random(format)
    beats = (
        [1],
        [1 / 3] * 3,
        [2 / 3, 1 / 3],
        [0.75, 0.25],
        [5],
        [1 / 6] * 6,
        [0.125, 0.875],
        [1.5, 2.5],
        [4 / 3, 2 / 3],
    )
    for number in range(12):
        duration = [length for beat in rng.choices(beats, k=20) for length in beat]
        ends = sorted({*rng.sample(range(len(duration)), 4), len(duration) - 1})
        fields = {
            "bars": [1, 4, 7, 11],
            "meters": [[0, 3, 4], [7, 4, 4]],
            "phrases": {"ends": ends},
        }
        tune = melody(rng.choices(range(40, 90), k=len(duration)), duration, str(number), **fields)
        (back,) = transphrase.read(*transphrase.export([tune], format, tmp_path))
        assert (notes(back), back.phrases.ends) == (notes(tune), ends)


def test_accidentals_show_where_the_key_and_the_bar_call_for_them(tmp_path):
    tune = melody([67, 66, 65, 65, 66, 71, 74, 72, 69, 66, 64, 67], bars=[0], meters=[[0, 6, 4]])
    (path,) = transphrase.export([tune], "musicxml", tmp_path)
    assert re.findall(r"<(?:fifths|accidental)>(\w+)", path.read_text()) == [
        "1",
        "natural",
        "sharp",
    ]


@pytest.fixture
def analysed(run, tmp_path):
    """A song that starts off the file's beat, with its accompaniment, after `themes`."""
    bass, chords = accompaniment(32, 1.375)
    line = [(p, o, 0.9 * d) for p, o, d in triples(song(2, "ABACABAD"), 1.375)]
    (tmp_path / "song.mid").write_bytes(midi(bass, line, chords))
    return run("themes", tmp_path / "song.mid").records[0]


def test_midi_keeps_the_accompaniment(run, analysed, tmp_path):
    run("export", "--to", "midi", "--out", tmp_path / "out", input=[analysed])
    (path,) = (tmp_path / "out").iterdir()
    assert mido.MidiFile(path).tracks[:3] == mido.MidiFile(tmp_path / "song.mid").tracks
    (back,) = run("read", path).records
    assert (back["onset"], back["phrases"]["ends"]) == (
        analysed["onset"],
        analysed["phrases"]["ends"],
    )
    assert [t["spans"] for t in back["themes"]["ranked"]] == [
        t["spans"] for t in analysed["themes"]["ranked"]
    ]
    (tmp_path / "song.mid").unlink()
    assert (
        "--melody-only"
        in run(
            "export", "--to", "midi", "--out", tmp_path / "out", input=[analysed], status=1
        ).stderr
    )


def test_one_midi_file_for_each_phrase_or_theme(analysed, tmp_path):
    tune = transphrase.from_record(analysed)
    phrases = transphrase.read(*transphrase.export([tune], "midi", tmp_path / "p", per="phrase"))
    assert [pitch for phrase in phrases for pitch in phrase.pitch] == analysed["pitch"]
    assert (
        len(transphrase.export([tune], "midi", tmp_path / "t", per="theme"))
        == len(tune.themes.ranked)
        > 0
    )


def test_the_theme_transformer_layout(analysed, tmp_path):
    (path,) = transphrase.export(
        [transphrase.from_record(analysed)], "theme-transformer", tmp_path / "out"
    )
    tracks = {}
    for track in mido.MidiFile(path).tracks[1:]:
        times = np.cumsum([message.time for message in track])
        tracks[track.name] = [
            (time, m.note)
            for time, m in zip(times, track, strict=True)
            if m.type.startswith("note")
        ]
    assert list(tracks) == [
        "MELODY",
        "BRIDGE",
        "PIANO",
        "boundary_track",
        "melody_boundary_track",
        "theme info track",
    ]
    assert [len(tracks[name]) // 2 for name in ("MELODY", "BRIDGE", "PIANO")] == [
        len(analysed["pitch"]),
        1,
        32 * 13,
    ]
    assert all(time % 120 == 0 for events in tracks.values() for time, _ in events)
    for name in list(tracks)[3:]:
        assert all(time % 1920 == 0 for time, _ in tracks[name])
        assert min(pitch for _, pitch in tracks[name]) == 1
    assert len(tracks["theme info track"]) == 2 * len(analysed["themes"]["ranked"][0]["spans"])


def test_lab_and_csv_by_phrase(tmp_path):
    tune = transphrase.from_record(song(1, "AB") | {"meta": {"tempo": 60}})
    intervals, labels = mir_eval.io.load_labeled_intervals(
        str(*transphrase.export([tune], "lab", tmp_path))
    )
    assert (intervals.tolist(), labels) == ([[0, 16], [16, 32]], ["phrase 1", "phrase 2"])
    (path,) = transphrase.export([tune], "csv", tmp_path, per="phrase")
    assert [row["end_seconds"] for row in csv.DictReader(path.open(encoding="utf-8-sig"))] == [
        "16.0",
        "32.0",
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_users_text_stays_text_and_files_stay_apart(run, tmp_path, format):
    tune = song(1, "AB") | {"themes": {"ranked": []}}
    tunes = [tune | {"id": text, "meta": {"title": text}} for text in (*TRICKY, "a")]
    run("export", "--to", format, "--out", tmp_path / "out", input=tunes)
    paths = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in paths} == {tmp_path / "out"}
    assert len({path.name.casefold() for path in paths}) == len(tunes)
    if format in ROUND_TRIPS:
        back = list(transphrase.read(*paths))
        assert {tuple(m.pitch) for m in back} == {tuple(tune["pitch"])}
        assert format == "csv" or {m.title for m in back} > {*TRICKY[:5], "茉莉花"}
    if format == "csv":
        assert not any(
            row[0].startswith("=")
            for path in paths
            for row in csv.reader(path.open(encoding="utf-8-sig"))
        )


def test_an_input_is_not_overwritten(run, tmp_path):
    source = tmp_path / "song1.csv"
    source.write_text(json.dumps(song(1)))
    run("export", "--to", "csv", "--out", tmp_path, "--format", "jsonl", source, status=1)
    assert json.loads(source.read_text()) == song(1)
