"""MusicXML, plain or compressed, partwise or timewise. Each staff is a part, at sounding pitch."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from transphrase.errors import InputError, NotMusicError
from transphrase.formats.notation import (
    OWN_MARKS,
    QUARTER,
    SEMITONES,
    Part,
    Signature,
    bar_ticks,
    key_name,
    signature,
)
from transphrase.formats.options import ReadOptions
from transphrase.formats.performance import score_melody
from transphrase.formats.repeats import Kind, Sign
from transphrase.formats.xml import Element, number, parse
from transphrase.limits import MAX_FILE_BYTES, check_notes, check_size
from transphrase.melody import Melody

PHRASE_FIELD = "phrases"
"""A miscellaneous field that says which marks, such as `breaths`, are the score's phrases."""
_TEXTS = {
    "title": ("work/work-title", "movement-title"),
    "composer": ("identification/creator[@type='composer']",),
    "rights": ("identification/rights",),
}
_JUMPS: tuple[Kind, ...] = ("dacapo", "dalsegno", "fine", "tocoda")
_TARGETS: tuple[Kind, ...] = ("segno", "coda")


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    root = parse(_unzipped(data) if data.startswith(b"PK") else data)
    if root.tag not in ("score-partwise", "score-timewise"):
        raise NotMusicError("not a MusicXML score; export the score itself as MusicXML")
    meta: dict[str, Any] = {}
    for key, paths in _TEXTS.items():
        if texts := [text for path in paths if (text := (root.findtext(path) or "").strip())]:
            meta[key] = ", ".join(dict.fromkeys(texts))
    names = {part.get("id"): part.findtext("part-name") or "" for part in root.iter("score-part")}
    measures: dict[str | None, list[Element]] = defaultdict(list)
    for part in root.iterfind("part" if root.tag == "score-partwise" else "measure/part"):
        measures[part.get("id")] += part.findall("measure") or [part]
    parts = [
        staff
        for id, own in measures.items()
        for staff in _Instrument(" ".join(names.get(id, "").split()), meta).read(own)
    ]
    for staff in parts[1:]:  # Endings and jumps are often written on the top staff alone.
        staff.signs = parts[0].signs or staff.signs
    declared = root.findtext(f"identification/miscellaneous/*[@name='{PHRASE_FIELD}']")
    for staff in parts if declared else ():
        staff.marks[OWN_MARKS] = staff.marks[declared or ""]
    yield score_melody(parts, name, meta, options, "musicxml")


def _unzipped(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:

            def member(path: str) -> bytes:
                check_size(archive.getinfo(path).file_size, MAX_FILE_BYTES)
                with archive.open(path) as file:
                    return file.read(MAX_FILE_BYTES)

            root = parse(member("META-INF/container.xml")).find(".//{*}rootfile")
            return member("" if root is None else root.get("full-path", ""))
    except (zipfile.BadZipFile, KeyError, zlib.error, EOFError, RuntimeError, UnicodeError):
        raise InputError("not a sound .mxl archive; export it again") from None


class _Instrument:
    """One <part>: its staves share their barlines, metres and repeat signs."""

    def __init__(self, name: str, meta: dict[str, Any]) -> None:
        self.meta = meta
        self.common = Part(name)
        self.staves: dict[str, Part] = defaultdict(Part)
        self.time = self.chord_time = self.reached = 0.0
        self.ticks = float(QUARTER)
        self.transposition = 0
        self.is_percussion = False
        self.voice_staff: dict[str | None, str] = {}
        self.slurs: dict[str, set[str | None]] = defaultdict(set)
        self.jumps: list[Kind] = []

    def read(self, measures: list[Element]) -> list[Part]:
        check_notes(len(measures))
        for measure in measures:
            start = self.time = self.reached
            for element in measure:
                if element.tag == "note":
                    self._note(element)
                elif element.tag in ("backup", "forward"):
                    move = number(element.findtext("duration"), element, 0) * self.ticks
                    self.time = max(
                        start, self.time + (move if element.tag == "forward" else -move)
                    )
                elif element.tag == "attributes":
                    self._attributes(element)
                elif element.tag == "barline":
                    self._barline(element, start)
                elif element.tag in ("direction", "sound"):
                    self._sound(element, start)
                self.reached = max(self.reached, self.time)
            meter = self.common.meters[-1][1] if self.common.meters else None
            if self.reached == start and meter:  # An empty measure is a bar of rest.
                self.reached += bar_ticks(meter)
            if meter or measure.findtext("barline/bar-style") != "none":
                self.common.barlines.append(self.reached)
            self.common.signs += [Sign(self.reached, kind) for kind in self.jumps]
            self.jumps = []
        shared = {
            name: getattr(self.common, name) for name in ("name", "barlines", "meters", "signs")
        }
        staves = [staff for _, staff in sorted(self.staves.items())] or [Part()]
        return [replace(staff, **shared, end=self.reached, polyphonic=True) for staff in staves]

    def _note(self, note: Element) -> None:
        children = {child.tag: child for child in note}
        if "grace" in children:
            length = 0.0
        else:
            length = number(note.findtext("duration"), note) * self.ticks
            if "chord" not in children:
                self.chord_time = self.time
                self.time += length
        # A voice that crosses to another staff stays with the one it started on.
        written_on = (children["staff"].text or "1") if "staff" in children else "1"
        voice = children["voice"].text if "voice" in children else None
        label = self.voice_staff.setdefault(voice, written_on) if voice else written_on
        staff = self.staves[label]
        notations = note.findall("notations") if "notations" in children else []
        for sign in (
            sign
            for group in notations
            for sign in group.iter("fermata", "breath-mark", "caesura", "slur")
        ):
            self._mark(sign, label, self.time)
        pitch = children.get("pitch")
        if pitch is None or length <= 0 or "cue" in children or self.is_percussion:
            return
        step = (pitch.findtext("step") or "").strip().upper()
        if step not in SEMITONES:
            raise InputError(
                f"<step> must be a letter from A to G, not {step!r}", line=pitch.sourceline
            )
        octave = number(pitch.findtext("octave"), pitch)
        alter = number(pitch.findtext("alter"), pitch, 0)
        tied = ("tie" in children or bool(notations)) and any(
            tie.get("type") in ("start", "continue") for tie in note.iter("tie", "tied")
        )
        sounding = 12 * (int(octave) + 1) + SEMITONES[step] + round(alter) + self.transposition
        staff.add(self.chord_time, sounding, length, tied)
        staff.sung |= "lyric" in children

    def _mark(self, sign: Element, label: str, time: float) -> None:
        marks, slurs = self.staves[label].marks, self.slurs[label]
        if sign.tag != "slur":
            marks["fermatas" if sign.tag == "fermata" else "breaths"].append(time)
        elif sign.get("type") == "start":
            slurs.add(sign.get("number", "1"))
        elif sign.get("type") == "stop":
            slurs.discard(sign.get("number", "1"))
            if not slurs:
                marks["slurs"].append(time)

    def _attributes(self, attributes: Element) -> None:
        for element in attributes:
            if element.tag == "divisions":
                if (divisions := number(element.text, element)) <= 0:
                    raise InputError("<divisions> must be above 0", line=element.sourceline)
                self.ticks = QUARTER / divisions
            elif element.tag == "time":
                self.common.meters.append((self.time, _signature(element)))
            elif element.tag == "transpose":
                octaves = number(element.findtext("octave-change"), element, 0)
                self.transposition = round(
                    number(element.findtext("chromatic"), element, 0) + 12 * octaves
                )
            elif element.tag == "clef" and element.get("number", "1") == "1":
                self.is_percussion = element.findtext("sign") == "percussion"
            elif element.tag == "key" and element.findtext("fifths"):
                fifths = int(number(element.findtext("fifths"), element, 0))
                if key := key_name(max(min(fifths, 8), -8), element.findtext("mode") == "minor"):
                    self.meta.setdefault("key", key)

    def _barline(self, barline: Element, start: float) -> None:
        signs = self.common.signs
        time = start if barline.get("location") == "left" else self.reached
        for sign in barline.iter("repeat", "ending"):
            if sign.get("direction") == "forward":
                signs.append(Sign(time, "start"))
            elif sign.get("direction") == "backward":
                signs.append(Sign(self.reached, "stop", (int(number(sign.get("times"), sign, 2)),)))
            elif sign.get("type") == "start" and (
                passes := re.findall(r"\d{1,2}", sign.get("number", ""))
            ):
                signs.append(Sign(start, "ending", tuple(map(int, passes))))

    def _sound(self, element: Element, start: float) -> None:
        for sound in element.iter("sound"):
            if tempo := number(sound.get("tempo"), sound, 0):
                self.meta.setdefault("tempo", tempo)
            self.jumps += [kind for kind in _JUMPS if sound.get(kind, "no") != "no"]
            self.common.signs += [Sign(start, kind) for kind in _TARGETS if sound.get(kind)]


def _signature(time: Element) -> Signature:
    """Several fractions, as in 3/8 + 2/4, are added up."""
    counts = [sum(map(int, re.findall(r"\d{1,4}", e.text or ""))) for e in time.iterfind("beats")]
    units = [int(number(element.text, element)) for element in time.iterfind("beat-type")]
    if not counts or len(counts) != len(units):
        return None
    fractions = [signature(count, unit) for count, unit in zip(counts, units, strict=True)]
    return signature(sum(count * max(units) // unit for count, unit in fractions), max(units))
