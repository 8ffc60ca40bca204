"""MEI in common notation. Each staff is a part, and <phrase> marks a phrase.

Pitches follow the key signature and the bar's accidentals wherever `accid.ges` is absent.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from transphrase.errors import InputError, NotMusicError
from transphrase.formats.notation import (
    OWN_MARKS,
    SEMITONES,
    WHOLE,
    Part,
    Signature,
    alter_in_key,
    bar_ticks,
    key_name,
    signature,
)
from transphrase.formats.options import ReadOptions
from transphrase.formats.performance import score_melody
from transphrase.formats.repeats import Kind, Sign
from transphrase.formats.xml import Element, number, parse
from transphrase.melody import Melody

_ID = "{http://www.w3.org/XML/1998/namespace}id"
_ALTERS = {"s": 1, "f": -1, "ss": 2, "x": 2, "ff": -2, "xs": 3, "sx": 3, "ts": 3, "tf": -3}
_ALTERS |= {"ns": 1, "nf": -1}
_LONG = {"breve": "0.5", "long": "0.25", "maxima": "0.125"}
_BARLINES: dict[str, tuple[Kind, ...]] = {"rptstart": ("start",), "rptend": ("stop",)}
_BARLINES |= {"rptboth": ("stop", "start")}
_JUMPS: dict[str, Kind] = {"dacapo": "dacapo", "dalsegno": "dalsegno", "fine": "fine"}
_MARKS = {"fermata": "fermatas", "breath": "breaths", "caesura": "breaths", "phrase": OWN_MARKS}


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


@dataclass
class _Staff:
    part: Part = field(default_factory=lambda: Part(polyphonic=True))
    fifths: int = 0
    transposition: int = 0
    accidentals: dict[tuple[str, int], int] = field(default_factory=dict)
    tied: dict[tuple[str, int], int] = field(default_factory=dict)
    slurs: list[tuple[float, float]] = field(default_factory=list)


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    root = parse(data)
    if _name(root) not in ("mei", "music"):
        raise NotMusicError("not an MEI score; give a file whose root is <mei>")
    meta: dict[str, Any] = {}
    for key in ("title", "composer"):
        found = root.find(f"{{*}}meiHead//{{*}}{key}")
        if found is not None and (text := " ".join("".join(found.itertext()).split())):
            meta[key] = text
    score = _Score(root, meta)
    for body in root.iter("{*}body"):
        score.section(body)
    yield score_melody(score.parts(), name, meta, options, "mei")


class _Score:
    def __init__(self, root: Element, meta: dict[str, Any]) -> None:
        self.meta = meta
        self.staves: dict[str, _Staff] = defaultdict(lambda: _Staff(fifths=self.fifths))
        self.common = Part()
        self.meter: Signature = None
        self.fifths: int = 0
        self.time = 0.0
        self.events: dict[str, tuple[_Staff, float, float]] = {}
        self.controls: list[tuple[Element, float]] = []
        self.tie_starts = {tie.get("startid", "")[1:] for tie in root.iter("{*}tie")}
        self.spans = {span.get("startid", "")[1:]: span for span in root.iter("{*}tupletSpan")}
        self.span: Element | None = None

    def parts(self) -> list[Part]:
        for control, time in self.controls:
            self._control(control, time)
        for staff in self.staves.values():
            part, common = staff.part, self.common
            part.barlines, part.meters, part.signs = common.barlines, common.meters, common.signs
            part.end = reach = self.time
            for start, stop in sorted(staff.slurs, key=lambda slur: -slur[1]):
                if stop <= reach:  # Not inside another slur.
                    part.marks["slurs"].append(stop)
                reach = min(reach, start)
        return [staff.part for staff in self.staves.values()]

    def section(self, parent: Element) -> None:
        for element in _read_children(parent):
            name = _name(element)
            if name == "measure":
                self._measure(element)
            elif name in ("scoreDef", "staffDef"):
                self._define(element)
            elif name == "staff":
                self._measure(parent)
                return
            else:
                if name == "ending" and (passes := re.findall(r"\d{1,2}", element.get("n", ""))):
                    self.common.signs.append(Sign(self.time, "ending", tuple(map(int, passes))))
                self.section(element)

    def _define(self, element: Element) -> None:
        is_staff = _name(element) == "staffDef"
        meter, key = element.find("{*}meterSig"), element.find("{*}keySig")
        values = {k.removeprefix("meter."): v for k, v in element.items() if k.startswith("meter.")}
        self._set_meter(values if meter is None else dict(meter.items()), element)
        sig = element.get("key.sig") or element.get("keysig") if key is None else key.get("sig")
        if (fifths := _fifths(sig)) is not None:
            self.meta.setdefault("key", key_name(fifths, element.get("key.mode") == "minor"))
        if is_staff:
            staff = self.staves[element.get("n", "1")]
            staff.fifths = staff.fifths if fifths is None else fifths
            staff.transposition = int(
                number(element.get("trans.semi"), element, staff.transposition)
            )
            staff.part.name = (
                element.get("label") or element.findtext("{*}label") or staff.part.name
            )
            return
        if fifths is not None:
            self.fifths = fifths
            for staff in self.staves.values():
                staff.fifths = fifths
        if tempo := number(element.get("midi.bpm"), element, 0):
            self.meta.setdefault("tempo", tempo)
        for inner in element.iter("{*}staffDef"):
            self._define(inner)

    def _set_meter(self, values: dict[str, str], element: Element) -> None:
        if count := sum(map(int, re.findall(r"\d{1,4}", values.get("count", "")))):
            self.meter = signature(count, int(number(values.get("unit"), element, 4)))
        elif values.get("sym") in ("common", "cut"):
            self.meter = (4, 4) if values["sym"] == "common" else (2, 2)
        else:
            return
        self.common.meters.append((self.time, self.meter))

    def _measure(self, measure: Element) -> None:
        start = stop = self.time
        for index, element in enumerate(measure.iterfind("{*}staff"), 1):
            staff = self.staves[element.get("n", str(index))]
            staff.accidentals = {}
            for layer in element.iterfind("{*}layer"):
                stop = max(stop, self._layer(layer, staff, start, 1.0))
        if stop == start and self.meter:
            stop += bar_ticks(self.meter)
        signs = self.common.signs
        signs += [Sign(start, kind) for kind in _BARLINES.get(measure.get("left", ""), ())]
        signs += [Sign(stop, kind) for kind in _BARLINES.get(measure.get("right", ""), ())]
        for element in measure:
            if _name(element) in (*_MARKS, "slur"):
                self.controls.append((element, start))
            elif _name(element) in ("repeatMark", "dir"):
                text = element.get("func") or element.get("type") or "".join(element.itertext())
                text = re.sub(r"[^a-z]", "", text.lower()).partition("alf")[0]
                if kind := _JUMPS.get({"dc": "dacapo", "ds": "dalsegno"}.get(text, text)):
                    signs.append(Sign(stop, kind))
                elif text == "segno":
                    signs.append(Sign(start, "segno"))
        self.common.barlines.append(stop)
        self.time = stop

    def _layer(self, parent: Element, staff: _Staff, time: float, ratio: float) -> float:
        for element in _read_children(parent):
            name = _name(element)
            if name in ("note", "chord", "rest", "space"):
                time += self._event(element, staff, time, ratio)
            elif name in ("mRest", "multiRest") and self.meter and element.get("num"):
                time += number(element.get("num"), element) * bar_ticks(self.meter)
            elif name == "keySig":
                staff.fifths = _fifths(element.get("sig")) or 0
            elif name == "meterSig":
                self._set_meter(dict(element.items()), element)
            elif name == "barLine":
                self.common.barlines.append(time)
                staff.accidentals = {}
            elif name != "graceGrp":
                # The two notes of a fingered tremolo are each written with the whole length.
                share = _ratio(element) if name == "tuplet" else 0.5 if name == "fTrem" else 1
                time = self._layer(element, staff, time, ratio * share)
        return time

    def _event(self, event: Element, staff: _Staff, time: float, ratio: float) -> float:
        notes = list(event.iter("{*}note"))
        ids = [element.get(_ID) for element in (event, *notes)]
        self.span = next((self.spans[id] for id in ids if id in self.spans), self.span)
        if self.span is not None:
            ratio = ratio if ratio != 1 else _ratio(self.span)
            self.span = None if self.span.get("endid", "")[1:] in ids else self.span
        timed = next((element for element in (event, *notes) if element.get("dur")), None)
        length = 0.0
        if timed is not None and not event.get("grace"):
            value = number(_LONG.get(timed.get("dur", ""), timed.get("dur")), timed)
            dots = min(abs(number(timed.get("dots"), timed, len(timed.findall("{*}dot")))), 4)
            length = WHOLE / max(value, 0.125) * (2 - 0.5**dots) * ratio
        elif notes and not event.get("grace"):
            raise InputError("a note has no dur; give it one", line=event.sourceline)
        self.events |= {id: (staff, time, time + length) for id in ids if id}
        for note in notes:
            self._note(note, event, staff, time, length)
        if event.get("fermata"):
            staff.part.marks["fermatas"].append(time + length)
        if "t" in event.get("slur", ""):
            staff.slurs.append((time, time + length))
        return length

    def _note(
        self, note: Element, event: Element, staff: _Staff, time: float, length: float
    ) -> None:
        letter = (note.get("pname.ges") or note.get("pname") or "").upper()
        if letter not in SEMITONES:
            return
        place = letter, int(number(note.get("oct.ges") or note.get("oct"), note))
        sources = (note, *note.iterfind("{*}accid"))
        heard, seen = (
            next(filter(None, (source.get(name) for source in sources)), None)
            for name in ("accid.ges", "accid")
        )
        if seen:
            staff.accidentals[place] = _ALTERS.get(seen, 0)
        in_key = alter_in_key(staff.fifths, letter)
        alter = staff.tied.pop(place, staff.accidentals.get(place, in_key))
        alter = _ALTERS.get(heard or seen or "", 0) if heard or seen else alter
        tied = bool({"i", "m"} & set(note.get("tie") or event.get("tie") or ""))
        if tied := tied or note.get(_ID) in self.tie_starts:
            staff.tied[place] = alter
        pitch = 12 * (place[1] + 1) + SEMITONES[letter] + alter + staff.transposition
        staff.part.add(time, pitch, length, tied)
        staff.part.sung |= note.get("syl") is not None or note.find("{*}verse") is not None

    def _control(self, control: Element, bar_time: float) -> None:
        first = self.events.get(control.get("startid", "")[1:])
        last = self.events.get(control.get("endid", "")[1:], first)
        if first and last:
            staff, start, stop = first[0], first[1], last[2]
        elif control.get("staff") in self.staves and control.get("tstamp"):
            staff = self.staves[control.get("staff", "")]
            start = self._stamp(control, control.get("tstamp", ""), bar_time)
            stop = (
                self._stamp(control, control.get("tstamp2") or control.get("tstamp", ""), bar_time)
                + 2
            )
        else:
            return
        if _name(control) == "slur":
            staff.slurs.append((start, stop))
        else:
            staff.part.marks[_MARKS[_name(control)]].append(stop)

    def _stamp(self, control: Element, stamp: str, bar_time: float) -> float:
        """The time of a beat, written `3` or, two bars later, `2m+3`."""
        bars, _, beat = stamp.replace(" ", "").rpartition("m+")
        if later := int(number(bars, control, 0)):
            barlines = self.common.barlines
            bar_time = barlines[
                min(max(bisect_right(barlines, bar_time) + later - 1, 0), len(barlines) - 1)
            ]
        meters = [meter for time, meter in self.common.meters if meter and time <= bar_time]
        return bar_time + (number(beat, control) - 1) * WHOLE / (meters[-1][1] if meters else 4)


def _read_children(parent: Element) -> list[Element]:
    """The children, or of an editor's alternatives only the one to perform."""
    children = [child for child in parent if isinstance(child.tag, str) and _name(child) != "del"]
    if _name(parent) in ("app", "choice"):
        return sorted(children, key=lambda child: _name(child) not in ("lem", "corr", "reg"))[:1]
    return children


def _ratio(tuplet: Element) -> float:
    return number(tuplet.get("numbase"), tuplet, 2) / max(number(tuplet.get("num"), tuplet, 3), 1)


def _fifths(sig: str | None) -> int | None:
    found = re.fullmatch(r"(\d)([sf]?)", sig or "")
    return int(found[1]) * (-1 if found[2] == "f" else 1) if found else None
