"""MusicXML through music21. A phrase has a slur over it, and a breath mark at its end."""

import re
from fractions import Fraction

from music21 import (
    articulations,
    bar,
    clef,
    key,
    metadata,
    meter,
    note,
    pitch,
    spanner,
    stream,
    tie,
)
from music21.musicxml.m21ToXml import GeneralObjectExporter

from transphrase.formats.musicxml import PHRASE_FIELD
from transphrase.formats.notation import alter_in_key
from transphrase.melody import Melody
from transphrase.text import printable
from transphrase.writers.engraving import TICKS, Event, Measure, Score, engrave
from transphrase.writers.options import Files, WriteOptions


def write(melody: Melody, options: WriteOptions) -> Files:
    written, part, slurred = engrave(melody), stream.Part(id="melody"), []
    for index, measure in enumerate(written.measures):
        staff, altered = _measure(written, index), dict[tuple[str, int], int]()
        for run in measure.beams():
            for event in run:
                staff.coreAppend(symbol := _symbol(event, run))
                if event.spelling and event.is_first and isinstance(symbol, note.Note):
                    letter, alter, octave = event.spelling
                    if altered.get((letter, octave), alter_in_key(written.fifths, letter)) != alter:
                        symbol.pitch.accidental = pitch.Accidental(alter)
                        symbol.pitch.accidental.displayStatus = True
                    altered[letter, octave] = alter
                slurred += [symbol] * (event.opens_phrase or event.closes_phrase)
                if event.closes_phrase:
                    if len(slurred) > 1:
                        part.insert(0, spanner.Slur(*slurred))
                    slurred = []
        staff.coreElementsChanged()
        part.insert(Fraction(measure.start, TICKS), staff)
    stream.makeNotation.makeTupletBrackets(part.flatten(), inPlace=True)
    score = stream.Score([part])
    score.metadata = about = metadata.Metadata(title=printable(melody.title))
    about.composer = printable(melody.meta.get("composer", ""))
    if melody.phrases:
        about.addCustom(PHRASE_FIELD, "breaths")
    exporter = GeneralObjectExporter(score)
    exporter.makeNotation = False
    return {".musicxml": _repeatable(exporter.parse())}


def _repeatable(xml: bytes) -> bytes:
    """Without music21's date and random ids, the same melody gives the same file."""
    xml = re.sub(rb"\s*<encoding-date>[^<]*</encoding-date>", b"", xml, count=1)
    return re.sub(rb'(<[\w-]+ id="[PI])[0-9a-f]{32}"', rb'\g<1>1"', xml)


def _measure(score: Score, index: int) -> stream.Measure:
    own: Measure = score.measures[index]
    measure = stream.Measure(number=index + (not score.has_pickup))
    if not index:
        measure.clef = clef.BassClef() if score.is_low else clef.TrebleClef()
        measure.keySignature = key.KeySignature(score.fifths).asKey(
            "minor" if score.is_minor else "major"
        )
        if score.has_pickup:
            measure.showNumber = stream.enums.ShowNumber.NEVER
    if own.meter and own.is_new_meter:
        measure.timeSignature = meter.TimeSignature("{}/{}".format(*own.meter))
    if not score.has_bars:
        measure.rightBarline = bar.Barline("none")
    elif own is score.measures[-1]:
        measure.rightBarline = bar.Barline("final")
    return measure


def _symbol(event: Event, run: list[Event]) -> note.GeneralNote:
    quarters = Fraction(event.ticks, TICKS)
    if not event.spelling:
        rest = note.Rest(quarterLength=quarters)
        rest.fullMeasure = False
        return rest
    letter, alter, octave = event.spelling
    symbol = note.Note(letter + "#" * alter + "-" * -alter, quarterLength=quarters)
    symbol.octave = octave
    if symbol.pitch.accidental:
        symbol.pitch.accidental.displayStatus = False
    if not (event.is_first and event.is_last):
        symbol.tie = tie.Tie("start" if event.is_first else "stop" if event.is_last else "continue")
    if len(run) > 1:
        _beam(symbol, event, run)
    if event.closes_phrase:
        symbol.articulations.append(articulations.BreathMark())
    return symbol


def _beam(symbol: note.Note, event: Event, run: list[Event]) -> None:
    at = run.index(event)
    for level in range(5):
        before, own, after = (
            0 <= other < len(run) and run[other].written_quarters < Fraction(1, 2**level)
            for other in (at - 1, at, at + 1)
        )
        if own and (before or after):
            symbol.beams.append("continue" if before and after else "stop" if before else "start")
        elif own:
            symbol.beams.append("partial", "left" if at else "right")
