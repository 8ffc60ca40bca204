import re

import pytest

from tests.tunes import EXAMPLES, notes, one, pieces

HEAD = "X:1\nM:4/4\nL:1/4\nK:C\n"
C, D, E, F, G, A = 60, 62, 64, 65, 67, 69


def tune(body, head=HEAD, **options):
    return one(head + body, "t.abc", **options)


@pytest.mark.parametrize(
    ("body", "pitches"),
    [
        ("^F G F2 | F4", [66, 67, 66, 65]),
        ("^F f F, =F | F", [66, 78, 54, 65, 65]),
        ("^F G\nF2 | F4", [66, 67, 66, 65]),
        ("%%propagate-accidentals octave\n^F f F2", [66, 77, 66]),
        ("%%propagate-accidentals not\n^F F", [66, 65]),
        ("F [K:D] F [K:Ddor] F [K:Bbm] D", [65, 66, 65, 61]),
        ("[K:D exp _e] F E [K:C clef=treble-8] C", [65, 63, 48]),
        ('"Am"!trill!~C {gab}D .E +fermata+F', [C, D, E, F]),
        ("[CEG] [Ac]2 z", [G, 72]),
        ("C D E F & G A B c | C4", [C, D, E, F, C]),
        ("C D |\nw: face a bed\nE F % gab\n", [C, D, E, F]),
        ("C D |\nPlayed at the harvest feast\nE F", [C, D, E, F]),
        ("(C-D) C-C", [C, D, C]),
    ],
)
def test_pitches(body, pitches):
    assert tune(body).pitch.tolist() == pitches


def test_accidentals_carry_with_a_version_line_too():
    assert tune("^F G F2 | F4", "%abc-2.1\n" + HEAD).pitch.tolist() == [66, 67, 66, 65]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("z2 ^F2- | F2 G2", [(66, 2, 4), (67, 6, 2)]),
        ("C4- | C4- | C4", [(C, 0, 12)]),
        ("(3:2:2C2D E2", [(C, 0, 1.3333), (D, 1.3333, 0.6667), (E, 2, 2)]),
        ("C>D E<<F", [(C, 0, 1.5), (D, 1.5, 0.5), (E, 2, 0.25), (F, 2.25, 1.75)]),
        ("C/ D// E3/4 [L:1/8] F", [(C, 0, 0.5), (D, 0.5, 0.25), (E, 0.75, 0.75), (F, 1.5, 0.5)]),
        ("Z2 | [CE]2-[CE]2", [(E, 8, 4)]),
    ],
)
def test_times(body, expected):
    assert notes(tune(body)) == expected


def test_every_tune_inherits_the_fields_above_the_first():
    first, second = pieces("M:3/4\nL:1/2\n\nX:1\nK:C\nC\n\nX:2\nK:C\nD\n", "t.abc")
    assert [(m.duration[0], m.meters[0][1:]) for m in (first, second)] == [(2, (3, 4))] * 2


def test_the_default_length_follows_the_metre():
    assert [tune("C", f"X:1\nM:{meter}\nK:C\n").duration[0] for meter in ("2/4", "6/8")] == [
        0.25,
        0.5,
    ]


@pytest.mark.parametrize(
    ("body", "played"),
    [
        ("|:C4|1,2 D4:|3 E4|]", [C, D, C, D, C, E]),
        ("C4:|D4:|", [C, C, D, D]),
        ("C4||D4::E4:|", [C, D, D, E, E]),
        ("|:C4|[1D4:|[2E4||F4|1G4:|2A4|]", [C, D, C, E, F, G, F, A]),
        ("C4|!fine!D4||E4!D.C.!|]", [C, D, E, C, D]),
        ("C4|!segno!D4|!coda!E4!D.S.!|!coda!F4|]", [C, D, E, D, F]),
    ],
)
def test_repeats_are_played_only_on_request(body, played):
    assert tune(body, unfold=True).pitch.tolist() == played
    assert tune(body).pitch.tolist() == list(dict.fromkeys(played))


def test_the_order_of_parts():
    book = "X:1\nP:ABA\nL:1/4\nK:C\nP:A\nC4|\nP:B\n|:D4:|\n"
    assert one(book, "t.abc", unfold=True).pitch.tolist() == [C, D, D, C]


def test_a_repeat_sign_inside_a_bar_makes_no_downbeat():
    assert tune("G|C4|D3:|E|F4|]").bars.tolist() == [1, 5, 9]


def test_voices():
    book = 'X:1\nL:1/4\nV:1 name="Flute"\nV:2 name="Melody"\nK:C\n[V:1] c d\n[V:2] E F\n[V:1] e\n[V:2] G\n'
    assert one(book, "t.abc").pitch.tolist() == [E, F, G]
    assert one(book, "t.abc", track="flute").pitch.tolist() == [72, 74, 76]


def test_line_breaks_are_phrases_only_on_request():
    body = "C HD \\\nE F |\n(G A) !breath!B c"
    assert tune(body).phrases is None
    marks = {"lines": [3, 7], "fermatas": [1, 7], "slurs": [5, 7], "breaths": [6, 7]}
    assert {kind: tune(body, phrases=kind).phrases.ends for kind in marks} == marks


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode("cp1252"),
        lambda text: re.sub(r"(?m)^[A-Z]:", lambda field: field[0].lower(), text).encode(),
        lambda text: text.replace("\n", "\n\n").encode("utf-8-sig"),
        lambda text: ("My tunebook\n\n" + text.replace("\n", " \n  ")).encode(),
    ],
)
def test_a_book_as_people_save_it(resave):
    text = EXAMPLES.read_text().replace("Ferry", "Fähre")
    clean, saved = pieces(text, "t.abc"), pieces(resave(text), "t.abc")
    assert [(notes(m), m.meta) for m in saved] == [(notes(m), m.meta) for m in clean]


def test_a_bad_tune_costs_only_itself_and_equal_numbers_get_their_own_ids():
    first, bad, third = pieces("X:1\nK:C\nC\n\nX:1\nK:Q\nD\n\nX:1\nK:C\nE\n", "t.abc")
    assert (first.id, third.id) == ("t.abc#1", "t.abc#1~2")
    assert str(bad).startswith("t.abc:6: t.abc#1: K:Q is not a key")
