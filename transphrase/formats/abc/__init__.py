"""ABC 2.1 tunebooks. Line breaks are layout, unless they are asked for as phrases."""

import re
import string
from collections.abc import Iterator
from typing import Any

from transphrase.errors import InputError
from transphrase.formats.abc import fields
from transphrase.formats.abc.voice import Voice
from transphrase.formats.notation import WHOLE, Part
from transphrase.formats.options import ReadOptions
from transphrase.formats.performance import score_melody
from transphrase.formats.text import decode, numbered_lines
from transphrase.melody import Melody

_META = {"T": "title", "C": "composer", "O": "origin", "R": "rhythm", "N": "notes", "A": "area"}
_META |= {"S": "collected_from", "B": "book", "Z": "transcription", "H": "history"}
_META |= {"D": "discography", "G": "group"}
_COMMENT = re.compile(r"(?<!\\)%.*")
_INLINE_FIELD = re.compile(r'\[([A-Za-z]):([^]|]*\|?)\]|"[^"]*"')
_NOT_CODE = re.compile(r'"[^"]*"|![^!]*!|\+[^+]*\+|\[[A-Za-z]:[^]]*\]')
_WORD = re.compile(r"[A-Za-z][h-tw]|[h-tw][a-z]|[IKNQUVWY][A-Z]")
_FIELD_LETTERS = frozenset(string.ascii_letters + "+")
_NO_FIELD_IN_LOWER_CASE = frozenset("klqtvx")
_ONLY_NOTES = re.compile(r"(?:[_=^(]*[A-Ga-gz][,']*[\d/]*[-)<> ]*)+")


class Tune:
    """One tune, fed line by line. The first fault is kept, and the rest is passed over."""

    def __init__(self, number: str, line: int, inherited: list[tuple[str, str]]) -> None:
        self.number, self.line = number, line
        self.header = list(inherited)
        self.in_body = False
        self.meta: dict[str, Any] = {}
        self.fault: InputError | None = None
        self._voices: dict[str, Voice] = {}
        self._voice: Voice | None = None
        self._order: list[str] = []
        self._last_text = ""

    def parts(self) -> list[Part]:
        if self.fault:
            raise self.fault
        if not self.in_body:
            raise InputError("the tune has no K: field; put one, such as K:C, above the music")
        parts = [voice.part() for voice in self._voices.values()]
        for part in parts:
            part.order = self._order if set(self._order) <= dict(part.sections).keys() else []
        return parts

    def field(self, letter: str, value: str) -> None:
        if letter == "+":
            if self._last_text:
                self.meta[self._last_text] += f" {fields.plain_text(value)}"
            return
        self._last_text = name = _META.get(letter, "")
        if name:
            name = self._last_text = "subtitle" if letter == "T" and name in self.meta else name
            text = fields.plain_text(value)
            self.meta[name] = f"{self.meta[name]}\n{text}" if name in self.meta else text
        elif letter == "Q":
            if tempo := fields.quarters_per_minute(value):
                self.meta.setdefault("tempo", tempo)
        elif letter == "V":
            self._switch(value)
        elif self.in_body:
            _apply(self._current(), letter, value)
        elif letter == "P":
            self._order = fields.part_order(value)
        else:
            self.header.append((letter, value))
            if letter == "K":
                self._start_body(value)

    def music(self, line: str) -> None:
        if not self.in_body:
            raise InputError("music comes before the K: field; put one, such as K:C, above it")
        start = 0
        for inline in _INLINE_FIELD.finditer(line) if ":" in line and "[" in line else ():
            if inline[1]:
                if line[start : inline.start()].strip():
                    self._current().play(line[start : inline.start()])
                self.field(inline[1], inline[2].strip())
                start = inline.end()
        self._current().play(line[start:])
        if not line.endswith("\\"):
            self._current().end_line()

    def _start_body(self, key: str) -> None:
        self.in_body = True
        self.meta["key"] = key
        declared = [value for letter, value in self.header if letter == "V"]
        for value in declared:
            self._switch(value)
        self._voice = None
        if not declared:
            self._current()

    def _current(self) -> Voice:
        if self._voice is None:
            self._voice = next(iter(self._voices.values()), None) or self._open("")
        return self._voice

    def _open(self, name: str) -> Voice:
        voice = self._voices[name] = Voice()
        voice.name = name
        for letter, value in self.header:
            if letter != "V":
                _apply(voice, letter, value)
        if "L" not in dict(self.header) and voice.meter and voice.meter[0] < 0.75 * voice.meter[1]:
            voice.unit = WHOLE / 16
        return voice

    def _switch(self, value: str) -> None:
        if not self.in_body:
            self.header.append(("V", value))
            return
        name = value.partition(" ")[0]
        if name not in self._voices and "" in self._voices:
            # What stands above the first V: belongs to that voice.
            self._voices[name] = self._voices.pop("")
            self._voices[name].name = name
        self._voice = self._voices.get(name) or self._open(name)
        if label := re.search(r'\b(?:name|nm)\s*=\s*(?:"([^"]*)"|(\S+))', value):
            self._voice.name = label[1] or label[2] or name
        self._voice.set_field("V", re.sub(r'"[^"]*"', "", value[len(name) :]))


def _apply(voice: Voice, letter: str, value: str) -> None:
    if letter == "I" and value.startswith("propagate-accidentals"):
        voice.carry = value.split()[-1]
    else:
        voice.set_field(letter, value)


def _is_prose(line: str, in_body: bool) -> bool:
    """Words standing among the tunes, whose letters would otherwise sound as notes."""
    return (
        ("|" not in line or not in_body)
        and bool(_WORD.search(line))
        and bool(_WORD.search(_NOT_CODE.sub("", line)))
    )


def tunes(text: str) -> Iterator[Tune]:
    """The tunes of a book. Fields above the first X: hold for all of them."""
    numbered = bool(re.search(r"(?m)(^|\r)[ \t]*[Xx][ \t]*:(?![|:])", text))
    book: list[tuple[str, str]] = []
    tune, count, after_blank, in_text = None, 0, False, False
    for number, raw in numbered_lines(text):
        line = raw.strip()
        if not line:
            after_blank = True
            continue
        if "%" in line:
            if line.startswith(("%%begin", "%%end")):
                in_text = line.startswith("%%begin")
            line = _COMMENT.sub("", f"I:{line[2:]}" if line[:2] == "%%" else line).rstrip()
        if line[1:3] == " :" and "|" not in line:
            line = line.replace(" ", "", 1)
        is_field = line[1:2] == ":" and line[0] in _FIELD_LETTERS
        if is_field and line[0] in "ABCDEFGabcdefgxz" and line[2:3] in ("|", ":"):
            is_field = False  # A note before a repeat sign.
        letter, value = (line[0], line[2:].strip()) if is_field else ("", "")
        if letter in _NO_FIELD_IN_LOWER_CASE or (letter == "m" and "=" not in value):
            letter = letter.upper()
        ended = after_blank and tune is not None and tune.in_body
        if letter == "X" or (not numbered and letter and (not tune or (ended and letter == "T"))):
            if tune:
                yield tune
            count, in_text = count + 1, False
            tune = Tune((letter == "X" and value) or str(count), number, book)
        if not line or in_text or letter == "X":
            after_blank &= letter != "X"
            continue
        if not tune:
            book += [(letter, value)] if letter in ("M", "L", "I") else []
        elif not tune.fault:
            try:
                if letter:
                    if not ended or letter not in _META:
                        tune.field(letter, value)
                # A blank line ends a tune, yet music below one can belong nowhere else.
                elif not _is_prose(line, tune.in_body) and (
                    "|" in line or (tune.in_body and not ended)
                ):
                    tune.music(line)
                    after_blank = False
                elif ended and _ONLY_NOTES.fullmatch(line):
                    tune.music(line)
                after_blank &= tune.in_body and letter != "K"
            except InputError as error:
                tune.fault = error.at(line=number)
    if tune:
        yield tune


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    tune = None
    for tune in tunes(decode(data)):
        id = f"{name}#{tune.number}"
        try:
            yield score_melody(tune.parts(), id, tune.meta, options, "abc")
        except InputError as error:
            yield error.at(line=tune.line, id=id)
    if tune is None:
        raise InputError("no ABC tune; a tune starts with an X: line and has a K: line")
