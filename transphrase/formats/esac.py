"""EsAC, the Essen Associative Code. One line of MEL is one phrase.

Degree 1 lies in the octave from middle C up, as in the kern edition. A tonic written B or H is
B natural. A line break says nothing about barlines, so those at breaks are worked out from the
metre, and a song in free metre gets none.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from transphrase.errors import InputError, NotMusicError
from transphrase.formats.notation import OWN_MARKS, REST, SEMITONES, WHOLE, Part, signature
from transphrase.formats.options import ReadOptions
from transphrase.formats.performance import part_melody
from transphrase.formats.text import decode, numbered_lines
from transphrase.limits import MAX_NOTES, check_notes
from transphrase.melody import Melody

_FIELD = re.compile(r"[ \t]*(?i:(CUT|KEY|MEL|REG|TRD|SRC|FKT|FCT|CMT|BEM|CNR)) ?\[|(\w{2,12})\[")
_KEY = re.compile(
    r"(.*?)\s*(0?[1248]|16|32|64)\s+([A-Ha-h])(#|b|is|e?s|)\s*(?=$|\d|frei)(.*)", re.I | re.S
)
_EVENT = re.compile(r"[+-]*[0-7^xX][b#B]*_*\.*|[ \t]+|//|.")
_DEGREES = {"1": 0, "2": 2, "3": 4, "4": 5, "5": 7, "6": 9, "7": 11}
_TUPLETS = {"(": 2 / 3, "<": 4 / 5, "{": 8 / 7, ")": 1, ">": 1, "}": 1}
_META = {"CUT": "title", "CNR": "text", "REG": "origin", "SRC": "collected_from"}
_META |= {"TRD": "collected_from", "FCT": "genre", "FKT": "genre", "TXT": "lyrics"}
_META |= dict.fromkeys(("CMT", "BEM", "REM"), "comment")
_TIE = 1000

Lines = list[tuple[int, str]]
Song = dict[str, Lines]
Meters = dict[int, tuple[int, int]]
"""The listed metres by their length in ticks."""


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    """A song that repeats the one before it letter for letter is read once."""
    previous = None
    for song in _songs(decode(data, "cp437")):
        texts = {field: _text(lines) for field, lines in song.items()}
        if texts != previous:
            try:
                yield _melody(song, texts, name, options)
            except InputError as error:
                yield error.at(line=min(lines[0][0] for lines in song.values()))
        previous = texts
    if previous is None:
        raise NotMusicError("no EsAC song; a song has the fields KEY[...] and MEL[...]")


def _songs(text: str) -> Iterator[Song]:
    """Brackets do not balance in real files, so only the start of a line opens a field."""
    song: Song = {}
    field: Lines | None = None
    collection: Lines = []
    after_gap = False
    for number, raw in numbered_lines(text):
        line = raw.rstrip()
        if opening := _FIELD.match(line):
            name = (opening[1] or opening[2]).upper()
            is_more_melody = name == "MEL" and "//" not in song.get(name, [(0, "")])[-1][1]
            is_complete = "MEL" in song and "KEY" in song
            repeats = name in song and name in ("CUT", "KEY", "MEL") and not is_more_melody
            if repeats or (is_complete and name == "CUT" and after_gap):
                yield song
                song = {}
            if collection and "KEY" not in song:
                song["collection"] = collection
            field = song.setdefault(name, [])
            line, collection, after_gap = line[opening.end() :], [], False
        elif not line or line.startswith("##"):
            after_gap = True
            continue
        elif field is None or line.startswith("F["):
            collection, field = [(number, line.removeprefix("F["))], None
            continue
        closed = line.removesuffix(">>").rstrip()
        field.append((number, closed.removesuffix("]")))
        if closed.endswith(("]", "//")):
            field = None
        if len(song.get("MEL", ())) > MAX_NOTES:
            check_notes(len(song["MEL"]))
    if song.keys() & {"KEY", "MEL"}:
        yield song


def _text(lines: Lines) -> str:
    return "\n".join(line.strip() for _, line in lines).strip()


def _melody(song: Song, texts: dict[str, str], name: str, options: ReadOptions) -> Melody:
    if missing := [field for field in ("KEY", "MEL") if field not in song]:
        raise InputError(f"the song has no {missing[0]}[...] field; add one")
    key = _KEY.fullmatch(texts["KEY"])
    if not key:
        raise InputError(
            "KEY is not understood; write id, unit, tonic and metre, as in KEY[A0001 08 G 3/4]",
            line=song["KEY"][0][0],
        )
    label, unit, letter, accidental, metres = key.groups()
    letter = letter.upper().replace("H", "B")
    accidental = {"": "", "#": "#", "is": "#"}.get(accidental.lower(), "b")
    tonic = 60 + (SEMITONES[letter] + {"": 0, "#": 1, "b": -1}[accidental]) % 12
    id = f"{name}#{label or 1}"
    meta = {_META.get(field, field): text for field, text in texts.items() if text}
    del meta["KEY"]
    meta.pop("MEL", None)
    meta |= {"esac_id": label, "key": letter + accidental}
    try:
        part = _part(song["MEL"], tonic, WHOLE / int(unit))
        if not _place_bars(part, _meters(metres)):
            meta["warning"] = "some bars do not fit the metre"
        return part_melody(part, id, meta, options, "esac")
    except InputError as error:
        raise error.at(id=id) from None


def _meters(text: str) -> Meters:
    meters: Meters = {}
    if "frei" not in text.lower():
        for count, unit in re.findall(r"(\d{1,4})\s*/\s*(\d{1,4})", re.sub(r"%\S*", "", text)):
            top, bottom = signature(int(count), int(unit))
            meters.setdefault(WHOLE * top // bottom, (top, bottom))
    return meters


@lru_cache(4096)
def _event(token: str) -> tuple[int, float] | None:
    """Semitones above the tonic, and length in units."""
    head = token.lstrip("+-")[:1]
    if not head or head not in "01234567^xX" or len(token) > 16:
        return None
    length = 2 ** token.count("_") * (2 - 0.5 ** token.count("."))
    if head not in _DEGREES:
        return _TIE if head == "^" else REST, length
    shift = 12 * (token.count("+") - token.count("-")) + token.count("#") - token.lower().count("b")
    return _DEGREES[head] + shift, length


def _part(lines: Lines, tonic: int, unit: float) -> Part:
    pitches: list[int] = []
    lengths: list[float] = []
    ties, gaps, breaks = set(), [], []
    ticks = unit
    for number, line in lines:
        code = line.partition("//")[0].strip()
        if len(code) > MAX_NOTES:
            check_notes(sum(map(code.count, "01234567^x ")))
        for token in _EVENT.findall(code):
            if event := _event(token):
                if event[0] == _TIE:
                    ties.add(len(pitches) - 1)
                    pitches.append(pitches[-1] if pitches else REST)
                else:
                    pitches.append(tonic + event[0])
                lengths.append(event[1] * ticks)
            elif token[0] in " \t|":
                gaps.append(len(pitches))
            elif token in _TUPLETS:
                ticks = unit * _TUPLETS[token]
            else:
                raise InputError(
                    f"{token[:16]!r} has no meaning here in MEL; correct it", line=number
                )
        if ticks != unit:
            raise InputError("a tuplet's bracket is never closed; close it", line=number)
        check_notes(len(pitches))
        breaks.append(len(pitches))
    times = list(accumulate(lengths, initial=0.0))
    part = Part("", times[:-1], pitches, lengths, ties - {-1}, [times[at] for at in gaps])
    part.marks[OWN_MARKS] = part.marks["lines"] = [times[at] for at in breaks]
    part.end = times[-1]
    return part


def _place_bars(part: Part, meters: Meters) -> bool:
    """Add the barlines that fall on line breaks, and the metres. False if some bar cannot fit."""
    if not meters:
        part.barlines = []
        return True
    end = round(part.end)
    written = sorted({0, end, *map(round, part.barlines)})
    breaks = sorted(set(map(round, part.marks["lines"])), reverse=True)
    barlines, fits = list[int](), True
    for start, stop in pairwise(written):
        inside = []
        while breaks and breaks[-1] < stop:
            inside.append(breaks.pop())
        if stop - start not in meters or (inside and len(meters) > 1):
            chosen = _fitting([start, *inside, stop], meters, start == 0, stop == end)
            fits &= chosen is not None
            barlines += chosen or ()
        barlines.append(stop)
    part.barlines = [*barlines]
    listed = [(float(a), meters[b - a]) for a, b in pairwise([0, *barlines]) if b - a in meters]
    first = listed[0][1] if listed else next(iter(meters.values()))
    part.meters = [(0, first), *(change for was, change in pairwise(listed) if was[1] != change[1])]
    return fits


def _fitting(places: Sequence[int], meters: Meters, opens: bool, closes: bool) -> list[int] | None:
    """The fewest inner places to cut at so that each piece is a listed bar, pickup or close."""
    longest = max(meters)
    cuts: dict[int, list[int]] = {places[0]: []}
    for place in places[1:]:
        ways = [
            [*before, place]
            for start, before in cuts.items()
            if place - start in meters
            or (
                place - start < longest
                and ((opens and not before) or (closes and place == places[-1]))
            )
        ]
        cuts = {start: before for start, before in cuts.items() if place - start < longest}
        if ways:
            cuts[place] = min(ways, key=len)
    return cuts[places[-1]][:-1] if places[-1] in cuts else None
