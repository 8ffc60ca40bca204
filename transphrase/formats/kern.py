"""Humdrum **kern. Each kern spine is a part, the rightmost on top, and `}` ends a phrase."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from transphrase.errors import InputError
from transphrase.formats.lines import find_track, names_melody
from transphrase.formats.notation import OWN_MARKS, REST, SEMITONES, WHOLE, Part, signature
from transphrase.formats.options import ReadOptions
from transphrase.formats.performance import part_melody
from transphrase.formats.repeats import Sign, check_stretches
from transphrase.formats.text import decode, numbered_lines
from transphrase.limits import MAX_NOTES, check_notes
from transphrase.melody import Melody

_REFERENCE = re.compile(r"!!!\s*([A-Za-z]\w*)(?:@+\w*)?:\s*(.*)")
_META = {"OTL": "title", "COM": "composer", "ARE": "origin", "AGN": "genre", "SCT": "catalogue"}
_LENGTH = re.compile(r"(\d+)(?:%(\d+))?")
_LETTERS = re.compile(r"([a-gA-G])\1*")
_MARKS = {"}": OWN_MARKS, ";": "fermatas", ",": "breaths"}
_SPINE_PATHS = frozenset(("*^", "*v", "*x", "*+", "*-"))
_LYRICS = ("**text", "**silbe")
_MAX_ROWS = 8 * MAX_NOTES

Rows = list[tuple[int, str]]


class Note(NamedTuple):
    pitch: int
    length: float
    tied: bool
    signs: str
    """Its phrase, fermata, breath and slur signs."""


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    pieces = _pieces(decode(data))
    if not pieces:
        raise InputError("no **kern spine; a kern file opens its data with a **kern line")
    for number, (rows, meta) in enumerate(pieces, 1):
        id = f"{name}#{number}" if len(pieces) > 1 else name
        try:
            yield _melody(rows, meta, id, options)
        except InputError as error:
            yield error.at(line=rows[0][0], id=id)


def _pieces(text: str) -> list[tuple[Rows, dict[str, Any]]]:
    """References after a piece are its own in a file of one piece, else the next piece's."""
    pieces: list[tuple[Rows, dict[str, Any]]] = []
    meta: dict[str, Any] = {}
    rows: Rows | None = None
    notes = 0
    for number, raw in numbered_lines(text):
        line = raw.strip()
        first = line[:1]
        if first not in "!*" and rows is not None and len(rows) < MAX_NOTES:
            rows.append((number, line))
        elif first == "!":
            if reference := _REFERENCE.match(line):
                meta.setdefault(_META.get(reference[1], reference[1]), reference[2])
        elif first == "*" and line.startswith("**") and (rows is None or "*+" not in rows[-1][1]):
            rows, notes = [(number, line)], 0
            pieces.append((rows, meta))
        elif rows is not None and line:
            rows.append((number, line))
            if first == "*" and set(line.split()) == {"*-"}:
                rows, meta = None, {}
            elif len(rows) > MAX_NOTES:
                notes += first not in "*=."
                check_notes(max(notes + MAX_NOTES // 2, len(rows) * MAX_NOTES // _MAX_ROWS))
    if pieces and rows is None:
        pieces[-1][1].update(meta | pieces[-1][1])
    return pieces


def _fields(line: str, count: int) -> list[str]:
    """Spines typed with runs of tabs, or with spaces, are told apart where the count allows."""
    for fields in (line.split("\t"), re.split(r" *\t[\t ]*| {2,}", line), line.split()):
        if len(fields) == count:
            return fields
    raise InputError(
        f"the line does not have {count} spines; separate the spines with one tab each"
    )


def _melody(rows: Rows, meta: dict[str, Any], id: str, options: ReadOptions) -> Melody:
    kinds = rows[0][1].split()
    spines = [index for index, kind in enumerate(kinds) if kind.lower() == "**kern"][::-1]
    if not spines:
        raise InputError("no **kern spine; there is no melody to read")
    names = dict.fromkeys(spines, "")
    for _, line in rows[1:40] if len(spines) > 1 else ():
        for spine, token in enumerate(line.split("\t") if "*I" in line else ()):
            if spine in names and (
                token.startswith('*I"') or (not names[spine] and re.match(r"\*I[a-z]", token))
            ):
                names[spine] = token[2:].lstrip('"')
    if options.track:
        order = [spines[find_track(list(names.values()), options.track)]]
    else:
        sung = {
            spine: any(kind in _LYRICS for kind in kinds[spine + 1 : spine + 2]) for spine in spines
        }
        order = sorted(spines, key=lambda spine: (not names_melody(names[spine]), not sung[spine]))
    for spine in order:
        part = _Spine(spine, len(kinds), meta).read(rows[1:])
        if part.has_notes:
            break
    if len(spines) > 1:
        meta["track"] = {"number": spines.index(spine) + 1, "name": names[spine]}
    return part_melody(part, id, meta, options, "kern")


@lru_cache(8192)
def _notes(token: str) -> tuple[Note, ...]:
    """The notes of a token. Grace notes take no time, and are left out."""
    notes: list[Note] = []
    for text in token.split():
        lengths, letters = _LENGTH.findall(text), [found[0] for found in _LETTERS.finditer(text)]
        signs = "".join(sign for sign in text if sign in "};,()")
        if "q" in text.lower():
            notes.append(Note(REST, 0, False, signs))
            continue
        if (
            len(lengths) > 1
            or (len(letters) > 1 and "r" not in text)
            or ("#" in text and "-" in text)
        ):
            raise InputError(
                f"{text[:20]!r} can be read in two ways; write one length and one pitch"
            )
        if not (lengths or notes) or not (letters or "r" in text) or len(text) > 60:
            raise InputError(
                f"{text[:20]!r} is no note or rest; write a length and a pitch, as in 4c"
            )
        length = _ticks(*lengths[0]) * (2 - 0.5 ** text.count(".")) if lengths else notes[0].length
        pitch = REST
        if "r" not in text and "R" not in text:
            octave = 4 + len(letters[0]) if letters[0].islower() else 5 - len(letters[0])
            pitch = (
                12 * octave + SEMITONES[letters[0][0].upper()] + text.count("#") - text.count("-")
            )
        notes.append(Note(pitch, length, "[" in text or "_" in text, signs))
    return tuple(notes)


def _ticks(reciprocal: str, factor: str) -> float:
    """0 is a breve and 00 a long; 3%2 is two thirds of a whole note."""
    return WHOLE * int(factor or 1) / (int(reciprocal) or 0.5 ** len(reciprocal))


class _Spine:
    """One spine followed through the file's splits, joins and exchanges."""

    def __init__(self, spine: int, width: int, meta: dict[str, Any]) -> None:
        self.part, self.meta = Part(order_has_repeats=True), meta
        self.width = width
        self.clocks: dict[int, float] = {spine: 0}
        """By column, the time that each of the spine's branches has reached."""
        self.slurs = 0
        self.lists: dict[str, list[str]] = {}

    def read(self, rows: Rows) -> Part:
        part, number = self.part, 0
        onset, pitch, length = part.onset, part.pitch, part.length
        try:
            for number, line in rows:  # noqa: B007
                fields = line.split("\t")
                if len(fields) != self.width:
                    fields = _fields(line, self.width)
                clocks = self.clocks
                if line[0] == "*":
                    self._interpret(fields)
                elif line[0] == "=":
                    self._barline(fields[next(iter(clocks), 0)])
                else:
                    for column, time in clocks.items():
                        if (token := fields[column]) == ".":
                            continue
                        notes = _notes(token)
                        for note in notes:
                            if note.tied:
                                part.ties.add(len(pitch))
                            if note.signs:
                                self._mark(note.signs, time + note.length)
                            onset.append(time)
                            pitch.append(note.pitch)
                            length.append(note.length)
                        if len(notes) > 1:
                            part.polyphonic = True
                        clocks[column] = time + notes[0].length if notes else time
        except InputError as error:
            raise error.at(line=number) from None
        part.end = max([part.end, *self.clocks.values()])
        part.order = self.lists.get("", [])
        return part

    def _mark(self, signs: str, time: float) -> None:
        for sign in signs:
            if sign in _MARKS:
                self.part.marks[_MARKS[sign]].append(time)
            else:
                self.slurs = max(self.slurs + (1 if sign == "(" else -1), 0)
                if not self.slurs:
                    self.part.marks["slurs"].append(time)

    def _barline(self, token: str) -> None:
        if not self.clocks:
            return
        time = max(self.clocks.values())
        if len(self.clocks) > 1:
            self.clocks = dict.fromkeys(self.clocks, time)
        if not token.endswith("-"):  # An invisible barline is only layout.
            self.part.barlines.append(time)
        if token[1:].isdigit():
            return
        if re.search(r":[|!]", token):
            self.part.signs.append(Sign(time, "stop"))
        if re.search(r"[|!]:", token):
            self.part.signs.append(Sign(time, "start"))
        elif "==" in token:
            self.part.signs.append(Sign(time, "double"))

    def _interpret(self, fields: list[str]) -> None:
        if self.clocks:
            self.part.end = time = max(self.clocks.values())
            self._tandem(fields[next(iter(self.clocks))], time)
        if _SPINE_PATHS.isdisjoint(fields):
            return
        columns: list[float | None] = []
        swapped = []
        for column, token in enumerate(fields):
            clock = self.clocks.get(column)
            if token == "*v" and column and fields[column - 1] == "*v":
                if clock is not None:
                    columns[-1] = max(columns[-1] or 0, clock)
            elif token != "*-":
                swapped += [len(columns)] * (token == "*x")
                columns += {"*^": [clock, clock], "*+": [clock, None]}.get(token, [clock])
        if len(swapped) == 2:
            columns[swapped[0]], columns[swapped[1]] = columns[swapped[1]], columns[swapped[0]]
        self.width = len(columns)
        self.clocks = {column: time for column, time in enumerate(columns) if time is not None}
        self.part.polyphonic |= len(self.clocks) > 1

    def _tandem(self, token: str, time: float) -> None:
        if token[1:2] not in "M>" and not token.endswith(":"):
            return
        if meter := re.match(r"\*M(\d{1,4})/(\d{1,4})(?:%(\d))?", token):
            self.part.meters.append(
                (
                    time,
                    signature(int(meter[1]) * int(meter[3] or 1), int(meter[2]) or 1)
                    if int(meter[2])
                    else signature(2 * int(meter[1]), 1),
                )
            )
        elif token in ("*MX", "*M?"):
            self.part.meters.append((time, None))
        elif tempo := re.fullmatch(r"\*MM([1-9]\d{0,3}(?:\.\d+)?)", token):
            self.meta.setdefault("tempo", float(tempo[1]))
        elif key := re.match(r"\*([a-gA-G])([#-]?):", token):
            name = key[1].upper() + key[2].replace("-", "b") + "m" * key[1].islower()
            self.meta.setdefault("key", name)
        elif expansion := re.fullmatch(r"\*>(\w*)\[(.*)\]", token):
            self.lists[expansion[1]] = [name.strip() for name in expansion[2].split(",")]
            check_stretches(len(self.lists[expansion[1]]))
        elif token.startswith("*>"):
            self.part.sections.append((token[2:], time))
