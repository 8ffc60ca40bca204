"""The music code of one ABC voice."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from transphrase.errors import InputError
from transphrase.formats.abc import fields
from transphrase.formats.notation import REST, SEMITONES, WHOLE, Part, Signature, bar_ticks
from transphrase.formats.repeats import Kind, Sign
from transphrase.limits import MAX_NOTES, check_notes

_ACCIDENTAL = r"(?:\^\^|__|[_^](?:\d?/\d?)?|=)"
_NUMBERS = r"\d+(?:[,-]\d+)*"
_NOTE = re.compile(rf"({_ACCIDENTAL}?)([A-Ga-gzx])([,']*)([\d/]*)")
_TOKEN = re.compile(
    rf"""{_ACCIDENTAL}?[A-Ga-gzx][,']*[\d/]*
    | (?:\[?:*\|[\]|:]*|::+)(?:{_NUMBERS})? | \[{_NUMBERS}
    | "[^"]*"? | \{{[^}}|]*\}}? | ![^!|\s]*! | ![A-Za-z. ]*[h-w.][A-Za-z. ]*! | \+[^+|\s]*\+
    | \[[^][|]*\][\d/]* | \(\d(?::\d*){{0,2}} | [ZXy]\d* | =20 | =3D
    | >+ | <+ | -?[\d/]+ | [-()&H]""",
    re.VERBOSE,
)
_DECORATIONS = {"H": "fermatas", "fermata": "fermatas", "invertedfermata": "fermatas"}
_DECORATIONS |= {"breath": "breaths"}
_DECORATIONS |= dict.fromkeys(("shortphrase", "mediumphrase", "longphrase"), "phrases")
_JUMPS: dict[str, Kind] = {"segno": "segno", "coda": "coda", "fine": "fine", "dacoda": "tocoda"}
_JUMPS |= {"dacapo": "dacapo", "d.c.": "dacapo", "d.s.": "dalsegno"}


class Head(NamedTuple):
    step: int
    """0 to 6 from C, and 7 for a rest."""
    natural: int
    accidental: int | None
    units: float


@lru_cache(4096)
def _head(token: str) -> Head | None:
    note = _NOTE.fullmatch(token)
    if not note:
        return None
    sign, letter, octaves, length = note.groups()
    if letter in "zx":
        return Head(7, REST, None, _units(length))
    octave = 5 + letter.islower() + octaves.count("'") - octaves.count(",")
    natural = 12 * octave + SEMITONES[letter.upper()]
    # A microtonal accidental counts as the semitone in its direction.
    accidental = fields.ACCIDENTALS.get(sign, fields.ACCIDENTALS.get(sign[:1]))
    return Head(fields.STEPS.index(letter.upper()), natural, accidental, _units(length))


def _units(length: str) -> float:
    """
    >>> [_units(length) for length in ("", "3", "/", "//", "3/4")]
    [1.0, 3.0, 0.5, 0.25, 0.75]
    """
    top, *bottoms = length.split("/")
    if len(length) > 12 or any(bottom and not int(bottom) for bottom in bottoms):
        raise InputError(f"{length[:12]!r} is not a note length; correct it")
    units = float(top or 1)
    for bottom in bottoms:
        units /= int(bottom or 2)
    return units


class Voice:
    """Notes and rests in a row. Until `part` is called, every time is a count of them."""

    def __init__(self) -> None:
        self.name = ""
        self.sung = False
        self.unit: float = WHOLE / 8
        self.meter: Signature = None
        self.carry = "pitch"
        """How far an accidental reaches in its bar: `pitch`, `octave` or `not`."""
        self._key: tuple[int, ...] = (0,) * 8
        self._altered = list(self._key)
        self._in_octave: dict[int, int] = {}
        self._shifts: dict[str, int] = {}
        self._shift = 0
        self._heads: list[Head] = []
        self._pitches: list[int] = []
        self._lengths: list[float] = []
        self._factors: list[tuple[int, int, float]] = []
        self._ties: list[int] = []
        self._barlines: list[int] = []
        self._meters: list[tuple[int, Signature]] = []
        self._marks: dict[str, list[int]] = defaultdict(list)
        self._signs: list[tuple[int, Kind, tuple[int, ...]]] = []
        self._sections: list[tuple[str, int]] = []
        self._slurs = 0

    def set_field(self, letter: str, value: str) -> None:
        if letter == "K" and (key := fields.key_signature(value)):
            self._key = (*key, 0)
            self._altered = list(self._key)
        if letter in "KV":
            self._shifts = self._shifts | fields.transpositions(value)
            self._shift = sum(self._shifts.values())
        elif letter == "L":
            self.unit = fields.unit_ticks(value)
        elif letter == "M":
            self.meter = fields.meter(value)
            self._meters.append((len(self._pitches), self.meter))
        elif letter == "P":
            self._sections.append((value[:1], len(self._pitches)))
        elif letter == "w":
            self.sung = True

    def end_line(self) -> None:
        self._marks["lines"].append(len(self._pitches))

    def play(self, code: str) -> None:
        """Take in music code that holds no inline fields."""
        if len(code) > MAX_NOTES:
            check_notes(sum(map(code.count, "ABCDEFGabcdefgz|")))
        heads, pitches, lengths = self._heads, self._pitches, self._lengths
        altered, unit, shift, simple = self._altered, self.unit, self._shift, self.carry == "pitch"
        tokens = iter(_TOKEN.findall(code))
        for token in tokens:
            if head := _head(token):
                step, natural, accidental, units = head
                if accidental is None and simple:
                    pitches.append(natural + altered[step] + shift)
                else:
                    pitches.append(self._pitch(head))
                heads.append(head)
                lengths.append(units * unit)
            elif token == "|":
                self._barlines.append(len(pitches))
                altered[:], self._in_octave = self._key, {}
            elif token == "&":  # A second voice laid over this bar.
                self._symbol(next((later for later in tokens if "|" in later), '"'))
            else:
                self._symbol(token)
        check_notes(len(pitches))

    def part(self) -> Part:
        lengths, pitches, count = self._lengths, self._pitches, len(self._pitches)
        for start, stop, factor in self._factors:
            for index in range(max(start, 0), min(stop, count)):
                lengths[index] *= factor
        for index in self._ties:  # A tie takes its accidental over the barline.
            if index + 1 < count and self._heads[index + 1][1:3] == (self._heads[index][1], None):
                pitches[index + 1] = pitches[index]
        times = list(accumulate(lengths, initial=0.0))
        return Part(
            self.name,
            times[:-1],
            pitches,
            lengths,
            set(self._ties),
            [times[index] for index in self._barlines],
            [(times[index], meter) for index, meter in self._meters],
            {kind: [times[min(i, count)] for i in at] for kind, at in self._marks.items()},
            [Sign(times[index], kind, numbers) for index, kind, numbers in self._placed_signs()],
            [(name, times[index]) for name, index in self._sections],
            end=times[-1],
            sung=self.sung,
        )

    def _placed_signs(self) -> list[tuple[int, Kind, tuple[int, ...]]]:
        """A jump acts at the end of its bar, and the first of two coda signs is the way out."""
        codas = [index for index, kind, _ in self._signs if kind == "coda"]
        placed = []
        for index, kind, numbers in self._signs:
            if kind == "coda" and index < codas[-1]:
                kind = "tocoda"
            elif kind in ("fine", "dacapo", "dalsegno", "tocoda"):
                index = next((at for at in self._barlines if at >= index), len(self._pitches))
            placed.append((index, kind, numbers))
        return placed

    def _pitch(self, head: Head) -> int:
        step, natural, accidental, _ = head
        if accidental is None:
            accidental = self._in_octave.get(natural, self._altered[step])
        elif self.carry == "pitch":
            self._altered[step] = accidental
        elif self.carry == "octave":
            self._in_octave[natural] = accidental
        return natural + accidental + self._shift

    def _append(self, head: Head, pitch: int, ticks: float) -> None:
        self._heads.append(head)
        self._pitches.append(pitch)
        self._lengths.append(ticks)

    def _symbol(self, token: str) -> None:
        first, here = token[0], len(self._pitches)
        if first in '"{y=':  # The last is what e-mail made of a space or an equals sign.
            return
        if token == "(":
            self._slurs += 1
        elif token == ")":
            self._slurs = max(self._slurs - 1, 0)
            if not self._slurs:
                self._marks["slurs"].append(here)
        elif token == "-":
            self._ties += [here - 1] if here else []
        elif first in "<>":
            short = 0.5 ** min(len(token), 3)
            before, after = (2 - short, short) if first == ">" else (short, 2 - short)
            self._factors += [(here - 1, here, before), (here, here + 1, after)]
        elif first == "(":
            self._tuplet(*(int(number[:3] or 0) for number in f"{token[1:]}::".split(":")[:3]))
        elif "|" in token or first == ":" or (first == "[" and token[1].isdigit()):
            self._barline(token)
        elif first == "[" or (first == "+" and re.fullmatch(r"\+[^a-z]*[A-G][^h-y(.]*\+", token)):
            self._chord(token)
        elif first in "!+H":
            self._decoration(token.strip("!+"))
        elif first in "ZX":
            if not self.meter:
                raise InputError("a rest of whole bars needs a metre; add an M: field")
            bar = bar_ticks(self.meter)
            self._append(Head(7, REST, None, 1), REST, bar * _units(token[1:]))
        elif first == "-" and here:  # A length after a tie, as in "A-2", repeats the note.
            self._ties.append(here - 1)
            self._append(self._heads[-1], self._pitches[-1], self.unit * _units(token[1:]))
        else:
            raise InputError(f"the length {token[:12]!r} follows no note; join it to its note")

    def _tuplet(self, notes: int, time: int, count: int) -> None:
        compound = self.meter and self.meter[0] in (6, 9, 12)
        time = time or {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}.get(notes, 3 if compound else 2)
        if notes > 1:
            here = len(self._pitches)
            self._factors.append((here, here + (count or notes), time / notes))

    def _barline(self, token: str) -> None:
        here = len(self._pitches)
        line = token.rstrip("0123456789,-")
        if line != "[":
            self._barlines.append(here)
            self._altered[:], self._in_octave = self._key, {}
        if line.startswith(":"):
            colons = len(line) - len(line.lstrip(":")) if "|" in line else 1
            self._signs.append((here, "stop", (colons + 1,)))
        if line.endswith(":"):
            self._signs.append((here, "start", ()))
        elif line in ("||", "|]", "[|"):
            self._signs.append((here, "double", ()))
        ranges = re.findall(r"(\d{1,2})(?:-(\d{1,2}))?", token)
        if numbers := tuple(n for a, b in ranges for n in range(int(a), int(b or a) + 1)):
            self._signs.append((here, "ending", numbers))

    def _chord(self, token: str) -> None:
        """A chord is its top note, for the length of its first."""
        inside, _, length = token[1:].rpartition("]" if token[0] == "[" else "+")
        notes: list[tuple[int, Head]] = []
        tied = []
        for inner in _TOKEN.findall(inside):
            if head := _head(inner):
                notes.append((self._pitch(head), head))
            elif inner == "-" and notes:
                tied.append(notes[-1][0])
            elif inner[0] in "()!H":
                self._symbol(inner)
        if notes:
            pitch, head = max(notes, key=lambda note: note[0])
            self._ties += [len(self._pitches)] if pitch in tied else []
            self._append(head, pitch, notes[0][1].units * _units(length) * self.unit)

    def _decoration(self, name: str) -> None:
        here = len(self._pitches)
        if mark := _DECORATIONS.get(name):
            self._marks[mark].append(here + 1)
        elif jump := _JUMPS.get(name.lower().split("al")[0].strip()):
            # After a plain barline it stands on the next note, and so in the next bar.
            is_in_next = self._barlines[-1:] == [here] and not any(
                s[0] == here for s in self._signs[-2:]
            )
            self._signs.append((here + (is_in_next and jump not in ("segno", "coda")), jump, ()))
