import pytest

from scripts.check_esac import AGREE, compare
from tests.tunes import notes, one, pieces
from transphrase import InputError, read

SONG = "DEMO\nCUT[An invented tune]\nKEY[X0001  08  G 3/4]\nMEL[-5_  1_.23b_  (234)5_\n    5_  +1__.  ^_0_ //] >>\n"


def song(key, mel):
    return one(f"KEY[{key}]\nMEL[{mel} //]", "t.txt")


def test_the_command_reads_files_folders_and_standard_input(run, tmp_path):
    (tmp_path / "a.txt").write_text(SONG)
    (tmp_path / "notes.txt").write_text("Remember to tune the zither.")
    results = [
        run("esac2jsonl", input=SONG),
        run("esac2jsonl", tmp_path / "a.txt"),
        run("esac2jsonl", tmp_path),
    ]
    for (record,) in (result.records for result in results):
        assert record["pitch"] == [62, 67, 69, 70, 69, 71, 72, 74, 74, 79]
        assert record["duration"] == pytest.approx([1, 1.5, 0.5, 1, *[1 / 3] * 3, 1, 1, 4])
        assert (record["phrases"]["ends"], record["bars"]) == ([7, 9], [1, 4, 7, 10])
    assert "no EsAC song" in run("esac2jsonl", tmp_path / "notes.txt", status=1).stderr


def test_a_modern_record():
    found = one("CUT[Łąka]\nKEY[1a 08 C 2/4]\nMEL[(123)5_ //]", "t.txt")
    assert found.title == "Łąka"
    assert notes(found) == [(60, 0, 0.3333), (62, 0.3333, 0.3333), (64, 0.6667, 0.3333), (67, 1, 1)]


def test_the_dos_code_page_and_an_unclosed_name_line():
    found = one(
        SONG.replace("DEMO", "F[ERK1")
        .replace("An inv", "Schön inv")
        .replace("\n", "\r\n")
        .encode("cp437"),
        "t.txt",
    )
    assert (found.title, found.meta["collection"]) == ("Schön invented tune", "ERK1")


@pytest.mark.parametrize(
    ("key", "id", "tonic"),
    [
        ("Q0155A.16  G 2/4", "Q0155A.", 67),
        ("a108 08 Bb 5/1%%%2+3%", "a108", 70),
        ("K1 04 B FREI4/4", "K1", 71),
    ],
)
def test_keys(key, id, tonic):
    found = song(key, "1")
    assert (found.meta["esac_id"], found.pitch[0]) == (id, tonic)


def test_a_tie_is_an_event_of_its_own():
    assert notes(song("a 04 C 4/4", "1^5x0^2")) == [(60, 0, 2), (67, 2, 1), (62, 6, 1)]


def test_barlines_at_line_breaks_come_from_the_metre():
    assert song("a 04 C 2/4", "12  34\n    56  7\n    1  2_").bars.tolist() == [0, 2, 4, 6, 8]
    mixed = song("a 04 C 2/4 3/4", "12  345\n    67  1_")
    assert (mixed.bars.tolist(), mixed.meters) == ([0, 2, 5, 7], [(0, 2, 4), (2, 3, 4), (5, 2, 4)])
    assert song("a 04 C FREI", "12  34\n    56").bars is None


def test_songs_in_a_row():
    long = "KEY[L 04 C 2/4]\nMEL[12] >>\nMEL[34 //] >>\n"
    found = pieces(f"{SONG}\n{SONG}\n{SONG.replace('23b', '22')}\n{long}", "t.txt")
    assert [m.id for m in found] == ["t.txt#X0001", "t.txt#X0001~2", "t.txt#L"]
    assert found[2].phrases.ends == [1, 3]


def test_an_unknown_sign_names_its_line():
    with pytest.raises(InputError, match=r"t\.txt:3: .*'~'"):
        song("a 04 C 2/4", "12\n    3~4")


def test_the_archive_agrees_with_the_abc_edition(archive):
    songs = list(read(archive("esac")))
    kinds = list(compare(songs).values())
    assert len(songs) == 4808
    assert kinds.count(AGREE) / len(kinds) > 0.99
