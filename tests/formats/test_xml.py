import io
import zipfile

import pytest

from tests.tunes import notes, one
from transphrase import InputError


def note(step, duration, voice=1, extra=""):
    return f"<note><pitch><step>{step}</step><octave>4</octave></pitch><duration>{duration}</duration><voice>{voice}</voice>{extra}</note>"


def musicxml(*measures, doctype="", attributes="", title=""):
    head = f"<attributes><divisions>1</divisions>{attributes}</attributes>"
    body = "".join(f"<measure>{head}{measure}</measure>" for measure in measures)
    return f'{doctype}<score-partwise><movement-title>{title}</movement-title><part id="P">{body}</part></score-partwise>'


def mei(layer, definition="<staffDef n='1'/>", controls=""):
    return (
        '<mei xmlns="http://www.music-encoding.org/ns/mei"><music><body><mdiv><score>'
        f"<scoreDef><staffGrp>{definition}</staffGrp></scoreDef><section><measure><staff n='1'>"
        f"<layer>{layer}</layer></staff>{controls}</measure></section></score></mdiv></body></music></mei>"
    )


def mei_note(name, more=""):
    return f'<note pname="{name}" oct="4" dur="4" {more}/>'


def test_tied_notes_join_only_where_one_ends_as_the_next_starts():
    start, stop = '<tie type="start"/>', '<tie type="stop"/>'
    second_voice = f"<backup><duration>2</duration></backup>{note('G', 1, 2)}{note('C', 1, 2)}"
    score = musicxml(note("G", 2, 1, start) + second_voice, note("G", 2, 1, stop) + note("G", 1))
    assert notes(one(score, "t.xml")) == [(67, 0, 4), (67, 4, 1)]


def test_a_transposing_instrument_sounds_at_pitch():
    score = musicxml(note("D", 1), attributes="<transpose><chromatic>-2</chromatic></transpose>")
    assert one(score, "t.musicxml").pitch.tolist() == [60]


def test_marks_and_repeats_on_request():
    fermata = "<notations><fermata/></notations>"
    score = musicxml(
        note("C", 1, 1, fermata)
        + note("D", 1)
        + '<barline><repeat direction="backward"/></barline>',
        note("E", 2),
    )
    assert one(score, "t.xml").phrases is None
    played = one(score, "t.xml", unfold=True, phrases="fermatas")
    assert (played.pitch.tolist(), played.phrases.ends) == ([60, 62, 60, 62, 64], [0, 2, 4])


def test_blank_lines_above_the_declaration():
    score = '\r\n<?xml version="1.0"?>' + musicxml(note("C", 2))
    assert notes(one(score.encode("utf-8-sig"), "t.xml")) == [(60, 0, 2)]


def zipped(score):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "META-INF/container.xml",
            '<container><rootfiles><rootfile full-path="s.xml"/></rootfiles></container>',
        )
        archive.writestr("s.xml", score)
    return buffer.getvalue()


def test_a_compressed_score():
    assert notes(one(zipped(musicxml(note("C", 2))), "t.mxl")) == [(60, 0, 2)]
    with pytest.raises(InputError, match="larger than the limit"):
        one(zipped(" " * 2**27), "t.mxl")


def test_nothing_outside_the_file_is_loaded(tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    (tmp_path / "broken.dtd").write_text("<!not a DTD")
    doctype = (
        f'<!DOCTYPE s SYSTEM "{tmp_path}/broken.dtd" [<!ENTITY e SYSTEM "{tmp_path}/private.txt">]>'
    )
    found = one(musicxml(note("C", 1), doctype=doctype, title="Air &e;"), "t.xml")
    assert found.title == "Air"


def test_mei_follows_the_key_signature_and_the_bar():
    layer = (
        mei_note("f") + mei_note("c", 'accid="s"') + mei_note("c") + mei_note("f", 'accid.ges="n"')
    )
    assert one(mei(layer, '<staffDef n="1" key.sig="1s"/>'), "t.mei").pitch.tolist() == [
        66,
        61,
        61,
        65,
    ]


def test_mei_with_a_meter_as_a_child():
    definition = '<staffDef n="1"><meterSig count="3" unit="4"/></staffDef>'
    assert one(mei(mei_note("c"), definition), "t.mei").meters == [(0, 3, 4)]


def test_mei_tremolo():
    found = one(mei(f"<bTrem>{mei_note('c')}</bTrem>{mei_note('d')}"), "t.mei")
    assert notes(found) == [(60, 0, 1), (62, 1, 1)]


def test_mei_ties_and_phrases_by_reference():
    layer = "".join(mei_note(name, f'xml:id="n{k}"') for k, name in enumerate("ccde"))
    found = one(
        mei(layer, controls='<tie startid="#n0" endid="#n1"/><phrase startid="#n0" endid="#n2"/>'),
        "t.mei",
    )
    assert (notes(found), found.phrases.ends) == ([(60, 0, 2), (62, 2, 1), (64, 3, 1)], [1, 2])
