"""A piano roll in text. Colour adds nothing that the characters do not say."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from rich.cells import set_cell_size
from rich.text import Text

from transphrase.text import printable
from transphrase.views.sheet import Lane, Sheet, pitch_name

MARGIN = 12
LONGEST_CELLS = 12
"""A longer note or rest is drawn shortened."""
_VERDICTS = {"plain": "|", "hit": "|", "miss": "?", "false alarm": "x"}
Cells = dict[int, tuple[str, str]]
"""By column, a character and its colour."""


def roll(sheet: Sheet, width: int) -> Iterator[Text]:
    melody = sheet.melody
    title = melody.title if melody.title == melody.id else f"{melody.title} ({melody.id})"
    yield Text(printable(title), "bold")
    if sheet.has_gold:
        yield Text("| hit   ? miss   x false alarm", "dim")
    cell = max(float(np.median(melody.inter_onset)) / 2, 1e-3)
    room = np.rint(melody.inter_onset / cell).clip(1, LONGEST_CELLS).astype(int)
    held = np.rint(
        room * np.minimum(melody.duration / np.maximum(melody.inter_onset, 1e-9), 1)
    ).clip(1)
    columns = [0, *room.cumsum().tolist()]
    colours = {note: s.colour for s in sheet.main_phrases for note in range(*s.span)}
    lanes = [(lane, _lane_cells(lane, columns)) for lane in sheet.lanes]
    for start, stop in _systems(sheet, columns, max(width - MARGIN, LONGEST_CELLS)):
        rows: dict[int, Cells] = {}
        for note in range(start, stop):
            row = rows.setdefault(int(melody.pitch[note]), {})
            for step in range(int(held[note])):
                row[columns[note] + step] = "=" if step else "o", colours.get(note, "")
        span = range(columns[start], columns[stop])
        yield Text()
        for pitch in sorted(rows, reverse=True):
            yield _line(pitch_name(pitch).rjust(MARGIN - 1), rows[pitch], span)
        for lane, cells in lanes:
            yield _line(lane.by, cells, span)
    yield Text()


def _systems(sheet: Sheet, columns: list[int], width: int) -> Iterator[tuple[int, int]]:
    """Lines break after a phrase where one ends in their second half."""
    stops = {stretch.span[1] for stretch in sheet.main_phrases}
    start, count = 0, len(columns) - 1
    while start < count:
        stop = bisect_right(columns, columns[start] + width) - 1
        if stop < count:
            stop = next((at for at in range(stop, (start + stop) // 2, -1) if at in stops), stop)
        yield start, stop
        start = stop


def _lane_cells(lane: Lane, columns: list[int]) -> Cells:
    cells: Cells = {}
    for (start, stop), label, colour, _ in lane.stretches:
        size = columns[stop] - columns[start]
        name = printable(label).encode("ascii", "replace").decode()
        text = (
            f"{name}{'-' * size}"[: size - 1] + "|"
            if lane.kind == "phrases"
            else f"[{name}{'#' * size}"[: size - 1] + "]"
        )
        cells |= {columns[start] + step: (sign, colour) for step, sign in enumerate(text)}
    for end, verdict in lane.verdicts.items():
        cells[columns[end + 1] - 1] = (
            _VERDICTS[verdict],
            "" if _VERDICTS[verdict] == "|" else "bold red",
        )
    return cells


def _line(name: str, cells: Cells, span: range) -> Text:
    line = Text(set_cell_size(printable(name), MARGIN - 1) + " ")
    for colour, run in groupby(
        (cells.get(column, (" ", "")) for column in span), lambda cell: cell[1]
    ):
        line.append("".join(sign for sign, _ in run), colour)
    line.rstrip()
    return line
