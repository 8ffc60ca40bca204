"""Note tables: onset, pitch and duration in any order, and optionally an id and phrases."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise

from transphrase.errors import InputError
from transphrase.formats import spreadsheet
from transphrase.formats.lines import top_line
from transphrase.formats.notation import SEMITONES
from transphrase.formats.options import ReadOptions
from transphrase.formats.spreadsheet import Row, number
from transphrase.limits import MAX_NOTES, check_notes
from transphrase.melody import Melody, phrase_ends
from transphrase.records import from_record

ID_COLUMN = r"id|(melody|tune|song|piece)(_?id)?"
_UNIT = r"(_?time)?(_in)?(_(beats?|quarters?|quarter_notes|q|qn|ql))?"
_COLUMNS = {
    "id": ID_COLUMN,
    "onset": rf"(onset|start){_UNIT}",
    "duration": rf"(duration|dur|length){_UNIT}",
    "stop": rf"(offset|end|stop){_UNIT}",
    "pitch": r"(midi_?)?pitch(_midi)?|midi(_?note)?(_number)?|note_number",
    "seconds": r"(onset|start)(_?time)?(_in)?_(s|secs?|seconds|ms|ticks?)",
    "phrase_end": r"(is_)?(phrase_?(ends?|flag|boundary)|end_?of_?phrase|boundary)",
    "phrase_start": r"(is_)?phrase_?(start|begin)",
    "phrase": r"phrase(_?(id|number|no|index|ix))?",
    "title": r"title",
}
_NOTE_NAME = re.compile(r"([A-Ga-g])([#♯]*)([b♭]*)(-?\d)")


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    """Rows may come in any order. An empty id cell continues the melody above."""
    melodies: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    label = ""
    for line, row in spreadsheet.rows(data, _COLUMNS, _is_header, "onset, pitch and duration"):
        if "onset" not in row:
            raise InputError("the times are not in quarter notes; add an onset column that is")
        label = spreadsheet.text(row.get("id", "")) or label
        melodies[label].append((line, row))
        if len(melodies[label]) > MAX_NOTES:
            check_notes(len(melodies[label]))
    if not melodies:
        raise InputError("the table has no rows; add one for each note")
    for label, rows in melodies.items():
        id = f"{name}#{label}" if label else name
        try:
            yield _melody(rows, id)
        except InputError as error:
            yield error.at(line=rows[0][0], id=id)


def _is_header(names: set[str]) -> bool:
    return "pitch" in names and (
        "seconds" in names or ("onset" in names and bool(names & {"duration", "stop"}))
    )


def _melody(rows: list[tuple[int, Row]], id: str) -> Melody:
    notes = []
    for line, row in rows:
        try:
            onset = number(row["onset"], "onset")
            if "duration" in row:
                duration = number(row["duration"], "duration")
            else:
                duration = number(row["stop"], "end") - onset
            if duration < 0:
                raise InputError("the note ends before it starts; correct its duration")
            notes.append((onset, _pitch(row["pitch"]) if duration else None, duration, row))
        except InputError as error:
            raise error.at(line=line) from None
    notes.sort(key=lambda note: note[0])
    sounding = [note for note in notes if note[1] is not None]
    if not sounding:
        raise InputError("no pitched notes; there is no melody to read")
    onsets, pitches, durations, _ = zip(*sounding, strict=True)
    line_notes = top_line(onsets, pitches, durations, overlap=float("inf"))
    record = {
        "id": id,
        "pitch": [pitches[note] for note in line_notes],
        "onset": [onsets[note] for note in line_notes],
        "duration": [durations[note] for note in line_notes],
        "meta": {"title": spreadsheet.text(title)} if (title := rows[0][1].get("title")) else {},
    }
    if (cuts := _cuts([row for *_, row in notes])) is not None:
        # A flag on a rest, or on a chord's lower note, goes to the note that stays.
        starts = [bisect_left(notes, onsets[note], key=lambda n: n[0]) for note in line_notes]
        flags = [any(cuts[start:stop]) for start, stop in pairwise([*starts, len(notes)])]
        record["phrases"] = {"ends": phrase_ends(flags)}
    return from_record(record)


def _pitch(cell: str) -> float | None:
    """A MIDI number or a name such as F#4; None for a rest."""
    if cell.lower() in ("", "r", "rest", "-1", "na", "nan"):
        return None
    if name := _NOTE_NAME.fullmatch(cell):
        return 12 * (int(name[4]) + 1) + SEMITONES[name[1].upper()] + len(name[2]) - len(name[3])
    if (pitch := number(cell, "pitch")) != round(pitch) or not 0 <= pitch <= 127:
        raise InputError(
            f"the pitch {cell!r} is no MIDI number; use 0 to 127, or a name such as C4"
        )
    return pitch


def _filled_down(above: str, cell: str) -> str:
    return cell or above


def _cuts(rows: list[Row]) -> list[bool] | None:
    """For each row, whether a phrase ends with it."""
    column = next(
        (name for name in ("phrase_end", "phrase_start", "phrase") if name in rows[0]), None
    )
    if column is None or not any(cells := [row[column] for row in rows]):
        return None
    flags = [spreadsheet.flag(cell) for cell in cells]
    if column == "phrase":
        # Flags, unless the cells number or name the phrases, which then come in unbroken runs.
        names = list(accumulate(cells, _filled_down))
        changes = [a != b for a, b in pairwise(names)]
        is_runs = all(cells) and sum(changes) <= 1 and flags[-2:] != [False, True]
        if None in flags or is_runs:
            return [*changes, True]
        column = "phrase_start" if flags[0] and not flags[-1] else "phrase_end"
    elif None in flags:
        raise InputError(
            f"the phrase flag {cells[flags.index(None)]!r} is neither 1 nor 0; correct it"
        )
    return [bool(value) for value in (flags if column == "phrase_end" else [*flags[1:], True])]
