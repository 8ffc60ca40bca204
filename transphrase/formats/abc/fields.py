"""The values of ABC's information fields."""

import html
import re
import unicodedata
from functools import lru_cache

from transphrase.errors import InputError
from transphrase.formats.notation import WHOLE, Signature, alter_in_key, signature
from transphrase.formats.repeats import check_stretches

STEPS = "CDEFGAB"
ACCIDENTALS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}
_FIFTHS = "FCGDAEB"
_MODES = {"maj": 0, "ion": 0, "mix": -1, "dor": -2, "min": -3, "aeo": -3, "m": -3}
_MODES |= {"phr": -4, "loc": -5, "lyd": 1}
_KEY = re.compile(
    r"(?!bass|bari|alto|clef)([a-g])([#b♯♭]?)\s*(maj|ion|mix|dor|min|aeo|phr|loc|lyd|m(?![a-z=]))?",
    re.IGNORECASE,
)
_NO_KEY = re.compile(r"$|none|\w+\s*=|treble|bass|alto|tenor|bari|mezzo|sopr|perc|exp|[_=^]", re.I)
_MNEMONICS = dict(
    zip("`'^~\"cvuH", "\u0300\u0301\u0302\u0303\u0308\u0327\u030c\u0306\u030b", strict=True)
)
_LIGATURES = {"ss": "ß", "ae": "æ", "AE": "Æ", "oe": "œ", "OE": "Œ", "aa": "å", "AA": "Å"}
_LIGATURES |= {"/o": "ø", "/O": "Ø", "\\": "\\", "%": "%", "&": "&"}
_ESCAPE = re.compile(
    r"\\(?:u([0-9a-fA-F]{4})|(ss|ae|AE|oe|OE|aa|AA|/[oO]|[\\%&])|([`'^~\"cvuH])([A-Za-z]))|&#?\w+;"
)


@lru_cache(256)
def key_signature(value: str) -> tuple[int, ...] | None:
    """The alteration of each step from C to B, or None when the field sets only a clef.

    >>> key_signature("D dorian ^c")
    (1, 0, 0, 0, 0, 0, 0)
    """
    if value[:2] in ("HP", "Hp"):
        fifths = 2
    elif key := _KEY.match(value):
        shift = {"": 0, "#": 7, "♯": 7}.get(key[2], -7)
        fifths = _FIFTHS.index(key[1].upper()) - 1 + shift + _MODES[(key[3] or "maj").lower()]
    elif not _NO_KEY.match(value):
        raise InputError(f"K:{value} is not a key; write one such as K:G, K:Bb or K:Ador")
    elif value[:1].isalpha() and not value.lower().startswith(("none", "exp")):
        return None
    else:
        fifths = 0
    fifths = 0 if re.search(r"\bexp\b", value, re.IGNORECASE) else fifths
    steps = [alter_in_key(fifths, step) for step in STEPS]
    for sign, letter in re.findall(
        r"(\^\^|__|[_=^])([A-Ga-g])", re.sub(r"\b[a-z]{2,}\s*=\S*|m=\S*", "", value)
    ):
        steps[STEPS.index(letter.upper())] = ACCIDENTALS[sign]
    return tuple(steps)


@lru_cache(256)
def transpositions(value: str) -> dict[str, int]:
    """The semitones by which a K: or V: field's clef, `octave` and `transpose` move the sound."""
    found = {}
    if clef := re.search(r"(?:clef\s*=\s*[A-Za-z]+|treble|bass|alto|tenor)\d?([+-]8)?", value):
        found["clef"] = {"+8": 12, "-8": -12}.get(clef[1], 0)
    for name, number in re.findall(r"\b(octave|transpose|t)\s*=\s*([+-]?\d{1,2})\b", value):
        found[name[0]] = int(number) * (12 if name == "octave" else 1)
    return found


@lru_cache(256)
def meter(value: str) -> Signature:
    """
    >>> meter("C|"), meter("(2+3)/8"), meter("none")
    ((2, 2), (5, 8), None)
    """
    value = value.replace(" ", "").lower()
    if parts := re.match(r"\(?(\d{1,4}(?:\+\d{1,4})*)\)?/(\d{1,4})", value):
        return signature(sum(map(int, parts[1].split("+"))), int(parts[2]))
    if value in ("c", "c|"):
        return (4, 4) if value == "c" else (2, 2)
    if value in ("", "none", "free"):
        return None
    raise InputError(f"M:{value} is not a metre; write one such as M:6/8, M:C or M:none")


def unit_ticks(value: str) -> float:
    parts = re.match(r"([1-9]\d{0,3})\s*(?:/\s*([1-9]\d{0,3})|$)", value)
    if not parts:
        raise InputError(f"L:{value} is not a note length; write one such as L:1/8")
    return WHOLE * int(parts[1]) / int(parts[2] or 1)


def quarters_per_minute(value: str) -> float | None:
    """
    >>> quarters_per_minute('"Brisk" 3/8=100')
    150.0
    """
    tempo = re.search(r"((?:\d{1,3}/[1-9]\d{0,2} *){1,4})= *(\d{1,4})", value)
    if not tempo:
        return None
    beats = (beat.split("/") for beat in re.findall(r"\d+/\d+", tempo[1]))
    return 4 * sum(int(top) / int(bottom) for top, bottom in beats) * int(tempo[2]) or None


def part_order(value: str) -> list[str]:
    """
    >>> "".join(part_order("A(BC)2.D2"))
    'ABCBCDD'
    """
    text = re.sub(r"[. ]", "", value)
    count = 1
    while count:
        text, count = re.subn(r"(?:\(([A-Z]*)\)|([A-Z])(?=\d))(\d{0,2})", _repeated, text, count=1)
        check_stretches(len(text))
    return list(text) if re.fullmatch("[A-Z]+", text) else []


def _repeated(group: re.Match[str]) -> str:
    return (group[1] or group[2] or "") * int(group[3] or 1)


def plain_text(value: str) -> str:
    r"""Text with ABC's escapes resolved.

    >>> plain_text(r'M\"adchen &amp; 5\%')
    'Mädchen & 5%'
    """
    return _ESCAPE.sub(_unescaped, value) if "\\" in value or "&" in value else value


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16)).encode(errors="replace").decode()
    if escape[3]:
        return unicodedata.normalize("NFC", escape[4] + _MNEMONICS[escape[3]])
    return _LIGATURES[escape[2]] if escape[2] else html.unescape(escape[0])
