import gzip
import json
import os
import random

import pytest

import transphrase
from tests.tunes import EXAMPLES, midi, notes, one, pieces
from transphrase import InputError, records
from transphrase.corpora.essen import music21_corpus

ROUNDS = int(os.environ.get("MUTATIONS", "600"))
TUNE = [(62, 0, 1), (67, 1, 1.5), (66, 2.5, 0.5), (70, 3, 3), (69, 7, 3)]
RECORD = json.dumps(
    {"id": "t", **dict(zip(("pitch", "onset", "duration"), zip(*TUNE, strict=True), strict=True))}
)
EVENTS = (
    ("D", 0, 2, ""),
    "|",
    ("G", 0, 3, ""),
    ("F", 1, 1, ""),
    ("B", -1, 2, '<tie type="start"/>'),
    "|",
    ("B", -1, 4, ""),
    2,
    "|",
    ("A", 0, 6, ""),
)
MUSICXML = "".join(
    "</measure><measure>" if event == "|"
    else f"<note><rest/><duration>{event}</duration></note>" if event == 2
    else "<note><pitch><step>{}</step><alter>{}</alter><octave>4</octave></pitch><duration>{}</duration>{}</note>".format(*event)
    for event in EVENTS
)  # fmt: skip
MEI = (
    '<note pname="d" oct="4" dur="4"/>|<note pname="g" oct="4" dur="4" dots="1"/><note pname="f" oct="4" dur="8"/>'
    '<note pname="b" oct="4" dur="4" accid="f" tie="i"/>|<note pname="b" oct="4" dur="2" tie="t"/><rest dur="4"/>|'
    '<note pname="a" oct="4" dur="2" dots="1"/>'
)
FILES = {
    "t.abc": "X:1\nM:3/4\nL:1/8\nK:G\nD2 |: G3 F _B2- | B4 z2 :| A6 |]\n",
    "t.krn": "**kern\n*M3/4\n4d\n=1\n4.g\n8f#\n[4b-\n=2\n2b-]\n4r\n=3\n2.a\n==\n*-\n",
    "t.txt": "KEY[T 08 G 3/4]\nMEL[-5_  1_.-73b_  ^__0_\n    2__. //]\n",
    "t.csv": "onset,pitch,duration\n" + "".join(f"{o},{p},{d}\n" for p, o, d in TUNE),
    "t.musicxml": '<score-partwise><part id="P"><measure><attributes><divisions>2</divisions><time><beats>3</beats>'
    f"<beat-type>4</beat-type></time></attributes>{MUSICXML}</measure></part></score-partwise>",
    "t.mei": '<mei><music><body><scoreDef key.sig="1s" meter.count="3" meter.unit="4"/>'
    + "".join(
        f'<measure><staff n="1"><layer>{bar}</layer></staff></measure>' for bar in MEI.split("|")
    )
    + "</body></music></mei>",
    "t.mid": midi(TUNE),
    "t.json": json.dumps([json.loads(RECORD)], indent=2).encode("utf-16"),
    "t.jsonl.gz": gzip.compress(RECORD.encode()),
}
FILES = {name: data.encode() if isinstance(data, str) else data for name, data in FILES.items()}


@pytest.mark.parametrize("name", FILES)
def test_one_tune_in_every_format(run, tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    for result in (run("read", tmp_path / name), run("read", input=FILES[name])):
        (found,) = map(transphrase.from_record, result.records)
        assert notes(found) == TUNE
        if name.endswith(("abc", "krn", "txt", "xml", "mei")):
            assert (found.bars.tolist(), found.meters) == ([1, 4, 7], [(0, 3, 4)])


@pytest.mark.parametrize(
    ("indent", "encoding", "frame"),
    [(None, "utf-8", "{}"), (None, "utf-16", "{}"), (2, "utf-8", "{}"), (2, "utf-8", "[\n{}\n]")],
)
def test_a_document_of_records_loses_only_its_broken_ones(run, tmp_path, indent, encoding, frame):
    stale = json.loads(RECORD) | {"phrases": {"ends": [999]}}
    texts = [json.dumps(stale | {"id": id}, indent=indent) for id in "abcde"]
    texts[1], texts[3] = texts[1][:40], texts[3].replace(":", ";", 1)
    text = frame.format((",\n" if "[" in frame else "\n").join(texts))
    (tmp_path / "tunes.txt").write_text(text, encoding, newline="\r\n")
    result = run("segment", "--method", "pause", tmp_path / "tunes.txt", status=1)
    assert [record["id"] for record in result.records] == ["a", "c", "e"]
    lines = [1 + text.count("\n", 0, text.index(texts[at])) for at in (1, 3)]
    assert [int(line.split(":")[2]) for line in result.stderr.splitlines()[:2]] == lines


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        insert = rng.choice(
            (
                b"",
                data[other : other + 9],
                rng.randbytes(1),
                b"0",
                b"-",
                b"9" * 30,
                b"\n",
                b"/0",
                b"1e308",
            )
        )
        data[at : at + rng.choice((0, 1, 1, 8))] = insert
    return bytes(data)


SEEDS = {name: data for name, data in FILES.items() if "gz" not in name} | {
    "book.abc": EXAMPLES.read_bytes().replace(
        b"Bc |", b'|:"D"(3:2:3{g}[Bd]c>d [K:Dmix][M:C|] Z |1 A :|2 !fine!B & c ||'
    ),
    "spines.krn": b"**kern\t**kern\n*>[A,A]\t*>[A,A]\n*>A\t*>A\n*\t*^\n4C\t{4e\t3%2c\n*x\t*x\t*\n=:|!\t=:|!\t=:|!\n*\t*v\t*v\n(4D\t4f;}\n*-\t*-\n",
    "t.json": RECORD[:-1].encode()
    + b', "bars": [1], "meters": [[0, 3, 4]], "phrases": {"ends": [4]}, "themes": {"ranked": [{"spans": [[0, 2]]}]}}',
}


@pytest.mark.parametrize("name", SEEDS)
def test_mutations_give_a_valid_melody_or_a_clean_error(name):
    rng, outcomes = random.Random(name), set()
    for turn in range(ROUNDS):
        for piece in pieces(mutated(SEEDS[name], rng), name, unfold=bool(turn % 2)):
            if not isinstance(piece, InputError):
                records.loads(records.dumps(piece))
            outcomes.add(isinstance(piece, InputError))
    assert outcomes == {True, False}


def test_the_tunebooks_in_music21_are_read():
    books, errors = (
        [music21_corpus() / name for name in ("oneills1850", "ryansMammoth", "airdsAirs")],
        [],
    )
    count = sum(1 for _ in transphrase.read(*books, on_error=errors.append))
    assert count > 4000
    assert len(errors) < count / 200


def test_the_public_test_files_are_read_or_have_no_melody(archive):
    errors = []
    assert len(list(transphrase.read(archive("format-tests"), on_error=errors.append))) > 190
    assert [
        e for e in errors if "no melody to read" not in e.reason and "Notations5" not in e.source
    ] == []


def test_text_that_is_no_music_is_refused_by_name():
    with pytest.raises(InputError, match="not a music file"):
        one("Dear diary", "diary.txt")
