import pytest

from tests.tunes import midi, notes, one, pieces, record, song, triples
from transphrase import InputError


@pytest.mark.parametrize(
    "table",
    [
        "onset,pitch,duration,phrase_end\n0,60,1.5,1\n1.5,66,0.5,0\n2,64,1,1\n",
        "My notes\r\n\r\nPitch;Onset (beats);Duration;Phrase\r\n60;0;1,5;WAHR\r\n;;;\r\n66;1,5;0,5;FALSCH\r\n64;2;1;WAHR\r\n",
        "start\tend\tMIDI pitch\tphrase\n2\t3\tE4\t2\n0\t3/2\tC4\t1\n1 1/2\t2\tF#4\t2\n",
        'sep=,\n"onset","pitch","dur","phrase_start"\n0,60,"1,5",x\n0,48,1,\n1.5,66,0.5,x\n2,64,1,\n3,rest,1,\n',
    ],
)
def test_note_tables_as_spreadsheets_save_them(table):
    found = one(table.encode("utf-8-sig"), "t.csv")
    assert (notes(found), found.phrases.ends) == (
        [(60, 0, 1.5), (66, 1.5, 0.5), (64, 2, 1)],
        [0, 2],
    )


def test_a_bad_row_costs_only_its_melody():
    good, bad = pieces("id,onset,pitch,duration\na,0,60,1\nb,0,sixty,1\na,1,62,1\n", "t.csv")
    assert (good.id, len(good)) == ("t.csv#a", 2)
    assert str(bad).startswith("t.csv:3: t.csv#b: the pitch 'sixty'")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("onset_seconds,pitch,duration\n0,60,1", "not in quarter notes"),
        ("onset,pitch,duration\n0,60,1,5", "more cells"),
    ],
)
def test_what_is_ambiguous_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        one(table, "t.csv")


def test_labels_from_tables(run, tmp_path):
    tune, labels = record(range(60, 68)), tmp_path / "labels.csv"
    labels.write_text("id,annotator,last_note\ntune,ann,3\ntune,bo,1\ntune,bo,4\n")
    found = run("read", "--labels", labels, input=[tune]).records
    assert [r["phrases"] for r in found] == [
        {"by": "ann", "ends": [3, 7]},
        {"by": "bo", "ends": [1, 4, 7]},
    ]
    labels.write_text("theme;start;end\n2;6;8\n1;0;2\n1;3;5\n")
    (found,) = run("read", "--labels", labels, input=[tune]).records
    assert found["themes"] == {
        "by": "labels",
        "ranked": [{"spans": [[0, 2], [3, 5]]}, {"spans": [[6, 8]]}],
    }
    labels.write_text("last_note\n8\n")
    assert (
        "labels.csv:2: tune: notes are numbered"
        in run("read", "--labels", labels, input=[tune], status=1).stderr
    )


def test_labels_from_a_midi_track(run, tmp_path):
    tune = song(1)
    line = triples(tune)
    marked = midi(
        {"notes": line[:4] + line[9:], "name": "melody"},
        {"notes": line[4:9], "name": "Theme Regions"},
    )
    (tmp_path / "ann.mid").write_bytes(marked)
    (direct,) = run("read", tmp_path / "ann.mid").records
    (moved,) = run("read", "--labels", tmp_path / "ann.mid", input=[tune]).records
    assert direct["pitch"] == tune["pitch"]
    assert direct["themes"]["ranked"] == moved["themes"]["ranked"] == [{"spans": [[4, 9]]}]
