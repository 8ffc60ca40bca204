"""Users' own labels, from a table of spans or boundaries or from a MIDI track of theme notes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from transphrase.arrays import nearest
from transphrase.errors import InputError
from transphrase.formats import format_by_suffix, read_bytes, spreadsheet
from transphrase.formats.options import ReadOptions
from transphrase.formats.spreadsheet import Row
from transphrase.formats.table import ID_COLUMN
from transphrase.limits import check_size
from transphrase.melody import Melody, Phrases, Span, Theme, Themes, flag_spans
from transphrase.metre import seconds_at

_COLUMNS = {
    "id": ID_COLUMN,
    "by": r"by|annotator",
    "theme": r"theme|rank",
    "first": r"first(_note)?",
    "last": r"last(_note)?|(phrase_)?end_note",
    "start_quarters": r"(start|onset)(_(quarters?|beats?))?",
    "end_quarters": r"(end|stop|offset|boundary)(_(quarters?|beats?))?",
    "start_seconds": r"(start|onset)_(s|secs?|seconds)",
    "end_seconds": r"(end|stop|offset|boundary)_(s|secs?|seconds)",
    "phrase": r"phrase",
}
_NEAR_QUARTERS, _NEAR_SECONDS = 0.13, 0.05
Lines = list[tuple[int, Row]]


class Labels:
    """A file of labels. Calling it on a melody gives one labelled record for each annotator."""

    def __init__(self, path: Path, by: str | None = None, theme_track: str | None = None) -> None:
        self._name, self._by = str(path), by or path.stem
        self._marked: Melody | None = None
        self._rows: dict[str, dict[str, Lines]] = defaultdict(lambda: defaultdict(list))
        try:
            check_size(path.stat().st_size)
            data = path.read_bytes()
            if format_by_suffix(path.name) == "midi":
                self._marked = self._read_midi(data, theme_track)
                return
            wanted = "last_note for phrases, or theme, first_note and last_note"
            for line, row in spreadsheet.rows(data, _COLUMNS, _is_header, wanted):
                label = spreadsheet.text(row.get("id", ""))
                self._rows[label][spreadsheet.text(row.get("by", "")) or self._by].append(
                    (line, row)
                )
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", source=self._name) from None
        except InputError as error:
            raise error.at(source=self._name) from None

    def _read_midi(self, data: bytes, theme_track: str | None) -> Melody:
        (marked,) = read_bytes(data, self._name, ReadOptions(theme_track=theme_track))
        if isinstance(marked, InputError):
            raise marked
        if not marked.themes:
            raise InputError(
                "has no track named Theme Regions; name the theme's with --theme-track"
            )
        return marked

    def __call__(self, melody: Melody) -> list[Melody]:
        if self._marked:
            return [replace(melody, themes=self._moved_themes(melody, self._marked))]
        names = (
            melody.id,
            melody.id.rpartition("#")[2],
            Path(melody.id).name,
            Path(melody.id).stem,
            "",
        )
        own = next((self._rows[name] for name in names if name in self._rows), None)
        if not own:
            raise InputError(
                f"{self._name} has no row with this id; add some, or leave the melody out"
            )
        return [self._labelled(melody, by, lines) for by, lines in own.items()]

    def _moved_themes(self, melody: Melody, marked: Melody) -> Themes:
        """Notes are matched by their onsets, so the marked file may lack a few."""
        assert marked.themes
        twin = nearest(marked.onset, melody.onset)
        is_there = (abs(marked.onset[twin] - melody.onset) < _NEAR_QUARTERS) & (
            marked.pitch[twin] == melody.pitch
        )
        if is_there.sum() < len(marked) / 2:
            raise InputError(
                f"{self._name} holds other notes; mark the theme in a copy of this file"
            )
        ranked = []
        for theme in marked.themes.ranked:
            occurrence = np.zeros(len(marked), dtype=np.int64)
            for number, (start, stop) in enumerate(theme.spans, 1):
                occurrence[start:stop] = number
            own = occurrence[twin] * is_there
            ranked.append(Theme(flag_spans(own > 0, (np.flatnonzero(np.diff(own)) + 1).tolist())))
        return Themes(ranked, self._by)

    def _labelled(self, melody: Melody, by: str, lines: Lines) -> Melody:
        spans: dict[str, list[Span]] = defaultdict(list)
        for line, row in lines:
            try:
                spans[row.get("theme") or "1"].append(_span(melody, row))
            except InputError as error:
                raise InputError(error.reason, source=self._name, line=line) from None
        columns = lines[0][1].keys()
        has_starts = bool(columns & {"first", "start_quarters", "start_seconds"})
        if "theme" in columns or (has_starts and "phrase" not in columns):
            ranks = sorted(spans, key=lambda rank: (0, int(rank)) if rank.isdecimal() else (1, 0))
            return replace(
                melody, themes=Themes([Theme(_merged(spans[rank])) for rank in ranks], by)
            )
        ends = {stop - 1 for _, stop in spans["1"]} | {len(melody) - 1}
        return replace(melody, phrases=Phrases(sorted(ends), by))


def _is_header(names: set[str]) -> bool:
    return bool(names & {"last", "end_quarters", "end_seconds"})


def _span(melody: Melody, row: Row) -> Span:
    """By note numbers, or else the notes that start from one time up to the other."""
    if "last" in row:
        first, last = (
            spreadsheet.number(row.get(name, "0"), f"{name} note") for name in ("first", "last")
        )
        if not (first.is_integer() and last.is_integer() and 0 <= first <= last < len(melody)):
            raise InputError(
                f"notes are numbered from 0 to {len(melody) - 1}, the first before the last"
            )
        return int(first), int(last) + 1
    unit = "quarters" if "end_quarters" in row else "seconds"
    onset = (
        melody.onset + 0.01
        if unit == "quarters"
        else seconds_at(melody, melody.onset) + _NEAR_SECONDS
    )
    times = [
        spreadsheet.number(row.get(f"{side}_{unit}", "-1e9"), side) for side in ("start", "end")
    ]
    start, stop = onset.searchsorted(times).tolist()
    if start >= stop:
        raise InputError(f"no note starts in this span; give its times in {unit}")
    return start, stop


def _merged(spans: Sequence[Span]) -> list[Span]:
    """Occurrences that overlap become one."""
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start < merged[-1][1]:
            start, stop = merged[-1][0], max(merged.pop()[1], stop)
        merged.append((start, stop))
    return merged
