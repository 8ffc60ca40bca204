import random
import re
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


def test_a_wrong_folder_is_one_line(run, tmp_path):
    assert run("corpus", "jazz", tmp_path, status=1).stderr.count("\n") == 1
