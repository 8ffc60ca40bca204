import pytest

from tests.tunes import notes, one, pieces
from transphrase import InputError


def kern(body, head="**kern", **options):
    return one(f"{head} / {body}".replace(" / ", "\n"), "t.krn", **options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("4rg / 4c", [(60, 1, 1)]),
        ("8eQ / 4f", [(65, 0, 1)]),
        ("[2c / 2c_ / 4c] / 4d", [(60, 0, 5), (62, 5, 1)]),
        ("3%2g", [(67, 0, 2.6667)]),
        ("8ffxxxx#", [(78, 0, 0.5)]),
        ("0BB- / 4c 4e 4G", [(46, 0, 8), (64, 8, 1)]),
        ("*^ / 2e\t4c / .\t4d / 4r\t4c / *v\t*v / 4g", [(64, 0, 2), (60, 2, 1), (67, 3, 1)]),
    ],
)
def test_notes(body, expected):
    assert notes(kern(body)) == expected


@pytest.mark.parametrize("token", ["4.B8G", "1.5g"])
def test_a_token_with_two_readings_names_its_line(token):
    with pytest.raises(InputError, match=r"t\.krn:3: .* two ways"):
        kern(f"4c / {token}")


def test_phrase_marks():
    assert kern("{4c / 4d} / {2e}").phrases.ends == [1, 2]
    assert kern("{4c / 4r} / {2e / 2f}").phrases.ends == [0, 2]
    assert kern("{4c; / 4d} / 2e", phrases="fermatas").phrases.ends == [0, 2]


def test_the_expansion_list():
    body = "*>[A,A,B] / *M2/4 / *>A / 2c / =:|! / *>B / 2d"
    assert kern(body).pitch.tolist() == [60, 62]
    assert kern(body, unfold=True).pitch.tolist() == [60, 60, 62]


def test_a_pickup():
    assert kern("*M3/4 / 4G / =1 / 2.c").bars.tolist() == [1]


def test_the_rightmost_spine_is_followed_through_an_exchange():
    head, body = "**kern\t**kern\t**dynam", "4C\t4c\tp / *x\t*x\t* / 4d\t4D\t."
    assert kern(body, head).pitch.tolist() == [60, 62]
    assert kern(body, head, track="2").pitch.tolist() == [48, 50]


def test_several_pieces():
    found = pieces("!!!OTL: One\n**kern\n4c\n*-\n\n!!!OTL: Two\n**kern\n4d\n*-\n", "t.krn")
    assert [(m.id, m.title, m.pitch[0]) for m in found] == [
        ("t.krn#1", "One", 60),
        ("t.krn#2", "Two", 62),
    ]
