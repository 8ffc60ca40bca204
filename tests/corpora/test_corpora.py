import random
import re
import zipfile
from collections import defaultdict

import numpy as np
import pytest

import transphrase
from transphrase import records
from transphrase.corpora import CORPORA
from transphrase.corpora.essen import music21_corpus, read_edition


def test_essen_has_its_fixed_test_fold(run):
    found = run("corpus", "essen", "--split", "test", "--region", "europe").records
    assert len(found) == 736
    assert {record["meta"]["fold"] for record in found} == {0}
    assert "it has china, europe" in run("corpus", "essen", "--region", "mars", status=2).stderr


def with_other_line_breaks(tune, rng):
    """Break the lines anew, and leave out a barline at a line's end, as the edition does."""
    head, key, body = re.split(r"(K:.*\n)", tune)
    first, bar, rest = body.replace("\n", "").partition("|")
    moved = re.sub(r"(?<=[\d])(?=[A-Ga-g])", lambda _: "\n" * (rng.random() < 0.1), rest)
    if not re.search(r"[_=^]", body):  # An accidental would reach further without its barline.
        moved = re.sub(r" \| ", lambda found: "\n" if rng.random() < 0.3 else found[0], moved)
    return head + key + first + bar + moved


def test_line_breaks_show_in_the_phrases_alone():
    text, rng = (
        (music21_corpus() / "essenFolksong" / "erk10.abc").read_text("utf-8"),
        random.Random(0),
    )
    moved = "\n\n".join(with_other_line_breaks(tune, rng) for tune in text.strip().split("\n\n"))
    changed = 0
    for one, other in zip(read_edition(text, "e"), read_edition(moved, "e"), strict=True):
        before, after = (records.loads(records.dumps(m), ["phrases"]) for m in (one, other))
        assert records.dumps(before) == records.dumps(after)
        changed += one.phrases.ends != other.phrases.ends
    assert changed > 600


def test_no_essen_bar_is_longer_than_its_metre(essen):
    for melody in essen:
        assert (melody.bars is None) == (melody.meters is None)
        if melody.meters:
            assert np.allclose(np.diff(melody.bars), melody.meters[0].bar_quarters)


@pytest.mark.parametrize("name", CORPORA)
def test_every_corpus_keeps_the_contract(name, archive):
    melodies = list(transphrase.load_corpus(name, None if name == "essen" else archive(name)))
    splits, first = defaultdict(set), {}
    for melody in melodies:
        records.loads(records.dumps(melody))
        assert melody.meta["credit"]
        assert melody.meta["terms"]
        assert melody.phrases or melody.themes or name == "pop909"
        assert first.setdefault(melody.id, melody).same_notes(melody)
        splits[melody.meta["family"]].add(melody.meta["split"])
    assert {len(parts) for parts in splits.values()} == {1}
    assert {"test"} in splits.values()


def test_the_six_theme_songs_are_never_for_training(archive):
    training = {
        m.id[-3:]
        for m in transphrase.load_corpus("pop909-structure", archive("pop909-structure"), "train")
    }
    assert training.isdisjoint({"065", "284", "310", "422", "449", "464", "001", "010"})


@pytest.mark.parametrize("beats", [3, 4])
def test_structure_labels_count_bars_in_the_songs_own_metre(run, tmp_path, beats):
    song = tmp_path / "002"
    song.mkdir()
    (song / "melody.txt").write_text(f"0 {8 * beats}\n" + f"60 {4 * beats}\n" * 12)
    (song / "human_label1.txt").write_text("i2A4B4A46o9\n")  # A slip of the hand.
    (song / "human_label2.txt").write_text("i2A4B4A4o9\n")
    for reading in run("corpus", "pop909-structure", tmp_path).records:
        assert (reading["meters"], reading["bars"][1]) == ([[0, beats, 4]], beats)
        assert reading["themes"]["ranked"][0]["spans"] == [[0, 4], [8, 12]]


def test_the_structure_labels_metres_are_those_of_pop909s_beat_files(archive):
    agreed = []
    for song in transphrase.load_corpus("pop909-structure", archive("pop909-structure"), "train"):
        downbeats = np.loadtxt(archive("pop909") / song.id[-3:] / "beat_midi.txt")[:, 2].nonzero()
        agreed.append((np.median(np.diff(downbeats)) == 6) == (song.meters[0].numerator == 3))
    assert np.mean(agreed) > 0.995


def test_a_wrong_folder_is_one_line(run, tmp_path):
    assert run("corpus", "jazz", tmp_path, status=1).stderr.count("\n") == 1


def test_makam_bars_follow_the_offset_column_through_a_change_of_usul(run, tmp_path):
    rows = [(9, 305, 3, 4, 2 / 3), (9, 314, 3, 8, 1), (53, 0, 0, 0, 1), (9, -1, 3, 8, 4 / 3)]
    rows += [(9, 305, 3, 4, 2), (51, 0, 3, 4, 2), (9, 296, 3, 4, 3), (9, 305, 1, 2, 11 / 3)]
    lines = [
        "\t".join(map(str, (0, a, "", "", b, b, c, d, 0, 0, 0, "", f"{e:.7g}")))
        for a, b, c, d, e in rows
    ]
    with zipfile.ZipFile(tmp_path / "annotations.zip", "w") as archive:
        archive.writestr("one/rast--sarki--aksak.txt", "\n".join(["head", *lines]))
        older = [line.rpartition("\t")[0] for line in lines]
        archive.writestr("two/rast--sarki--aksak.txt", "\n".join(["head", *older]))
    barred, bare = run("corpus", "makam", tmp_path).records
    assert (barred["bars"], barred["meters"]) == ([0, 4.5, 9, 12], [[0, 9, 8], [9, 3, 4]])
    assert (barred["onset"], barred["phrases"]["ends"]) == ([0, 3, 6, 9, 12], [1, 4])
    assert (bare["id"], "bars" in bare) == (barred["id"], False)
