"""Tables by note, phrase or theme occurrence, in which users' text cannot run as a formula."""

import csv
import io
import re
from collections.abc import Iterator

from transphrase.formats.spreadsheet import FORMULA_STARTS
from transphrase.melody import Melody, Span, end_flags
from transphrase.metre import bar_places, seconds_at
from transphrase.text import printable
from transphrase.writers.options import Files, WriteOptions, labelled_phrases, ranked_spans

Row = dict[str, object]
_SPAN_COLUMNS = (
    "first_note",
    "last_note",
    "start_quarters",
    "end_quarters",
    "start_seconds",
    "end_seconds",
)


def write(melody: Melody, options: WriteOptions) -> Files:
    unit = options.per or "note"
    rows = list({"note": _notes, "phrase": _phrases, "theme": _themes}[unit](melody))
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(("id", *(rows[0] if rows else ("theme", *_SPAN_COLUMNS))))
    table.writerows([_safe(cell) for cell in (melody.id, *row.values())] for row in rows)
    # The byte order mark is what makes Excel read the text as UTF-8.
    return {".csv" if unit == "note" else f".{unit}s.csv": text.getvalue().encode("utf-8-sig")}


def _safe(cell: object) -> object:
    """Where a spreadsheet splits at semicolons, a formula could also start after one."""
    if not isinstance(cell, str):
        return cell
    text = re.sub(r";(?=[\s\"]*[=+\-@])", ";'", printable(cell))
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _notes(melody: Melody) -> Iterator[Row]:
    columns: dict[str, list[object]] = {
        name: getattr(melody, name).tolist() for name in ("onset", "pitch", "duration")
    }
    if places := bar_places(melody):
        columns |= {"bar": (places.bar + 1).tolist(), "in_bar": places.position.round(4).tolist()}
    if melody.phrases:
        phrases = list(enumerate(labelled_phrases(melody), 1))
        columns["phrase"] = [number for number, (span, _) in phrases for _ in range(*span)]
        columns["phrase_end"] = list(end_flags(melody.phrases.ends).astype(int).tolist())
        if melody.phrases.labels:
            columns["label"] = [label for _, (span, label) in phrases for _ in range(*span)]
    if melody.themes:
        columns["theme"] = ranks = list[object]([None] * len(melody))
        for rank, spans in reversed(list(enumerate(ranked_spans(melody), 1))):
            for start, stop in spans:
                ranks[start:stop] = [rank] * (stop - start)
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _phrases(melody: Melody) -> Iterator[Row]:
    phrases = labelled_phrases(melody)
    confidence = melody.phrases.confidence if melody.phrases else None
    for index, row in enumerate(_span_rows(melody, [span for span, _ in phrases])):
        yield {
            "phrase": index + 1,
            **row,
            "label": phrases[index][1],
            "confidence": confidence[index] if confidence else None,
        }


def _themes(melody: Melody) -> Iterator[Row]:
    for rank, spans in enumerate(ranked_spans(melody), 1):
        yield from ({"theme": rank, **row} for row in _span_rows(melody, spans))


def _span_rows(melody: Melody, spans: list[Span]) -> Iterator[Row]:
    times = melody.onset, melody.offset
    starts, stops, start_seconds, stop_seconds = (
        column.tolist() for column in (*times, *(seconds_at(melody, t).round(3) for t in times))
    )
    for start, stop in spans:
        values = (
            start,
            stop - 1,
            starts[start],
            stops[stop - 1],
            start_seconds[start],
            stop_seconds[stop - 1],
        )
        yield dict(zip(_SPAN_COLUMNS, values, strict=True))
