"""Piano rolls for print, with a lane under the notes for each labeller."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from transphrase.errors import UsageError
from transphrase.melody import Floats
from transphrase.views.figure import Figure, caption, saved, style
from transphrase.views.sheet import Lane, Sheet, pitch_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH, LEFT, RIGHT = 10.0, 1.25, 0.15
ROLL, LANE, GAP, TITLE = 1.25, 0.22, 0.34, 0.3
"""Heights, in inches."""
NOTES_PER_SYSTEM = 110
SYSTEMS_PER_PAGE, MOST_SYSTEMS = 6, 60
_MARKS = {"hit": ("o", "#007a4d"), "miss": ("v", "#0b3d91"), "false alarm": ("X", "#c1121f")}


class System(NamedTuple):
    sheet: Sheet
    start: float
    stop: float
    is_first: bool

    @property
    def height(self) -> float:
        return ROLL + LANE * len(self.sheet.lanes) + GAP + TITLE * self.is_first


def picture(sheets: Sequence[Sheet], kind: str) -> bytes:
    """`kind` is png, svg or pdf."""
    systems = [system for sheet in sheets for system in _systems(sheet)]
    if kind != "pdf" and len(systems) > MOST_SYSTEMS:
        raise UsageError(
            f"this needs {len(systems)} lines, and one picture holds {MOST_SYSTEMS}; "
            "write a PDF or a page, or choose a melody with --id"
        )
    size = SYSTEMS_PER_PAGE if kind == "pdf" else len(systems)
    with style():
        return saved(
            (_page(systems[at : at + size], kind) for at in range(0, len(systems), size)), kind
        )


def _systems(sheet: Sheet) -> Iterator[System]:
    melody = sheet.melody
    count = -(-len(melody) // NOTES_PER_SYSTEM)
    edges = np.linspace(melody.onset[0], melody.offset.max(), count + 1).tolist()
    return (System(sheet, start, stop, not at) for at, (start, stop) in enumerate(pairwise(edges)))


def _page(systems: Sequence[System], kind: str) -> Figure:
    top = height = sum(system.height for system in systems) + 0.25
    figure = Figure((WIDTH, height))
    for system in systems:
        top -= system.height
        own = ROLL + LANE * len(system.sheet.lanes)
        axes = figure.add_axes(
            (LEFT / WIDTH, (top + GAP - 0.08) / height, 1 - (LEFT + RIGHT) / WIDTH, own / height)
        )
        _draw(axes, system, kind)
    axes.set_xlabel("time in quarter notes", labelpad=2)
    return figure


def _draw(axes: "Axes", system: System, kind: str) -> None:
    sheet, melody = system.sheet, system.sheet.melody
    low, high = int(melody.pitch.min()) - 1, int(melody.pitch.max()) + 1
    lane_height = (high - low) * LANE / ROLL
    first, last = melody.onset.searchsorted((system.start, system.stop)).tolist()
    first = max(first - 1, 0)
    colours = {
        note: s.colour
        for s in sheet.main_phrases
        if s.span[1] > first and s.span[0] <= last
        for note in range(*s.span)
    }
    shown = range(first, min(last + 1, len(melody)))
    _boxes(
        axes,
        [(melody.onset[n], melody.onset[n] + melody.duration[n], melody.pitch[n]) for n in shown],
        0.9,
        [colours.get(n, "#444444") for n in shown],
    )
    if melody.bars is not None:
        axes.vlines(
            melody.bars[(melody.bars >= system.start) & (melody.bars <= system.stop)],
            low,
            high,
            "#e2e2e2",
            lw=0.5,
            zorder=0,
        )
    edges = np.append(melody.onset, melody.offset.max())
    axes.vlines(
        [edges[s.span[1]] for s in sheet.main_phrases[:-1] if first <= s.span[1] <= last],
        low,
        high,
        "#333333",
        "dashed",
        lw=0.6,
    )
    rows = [low - lane_height * (index + 0.55) for index in range(len(sheet.lanes))]
    for lane, row in zip(sheet.lanes, rows, strict=True):
        _draw_lane(axes, system, lane, edges, row, lane_height, kind)
    pitches = [
        p for p in range(low + 1, high) if p % 12 in ((0, 4, 7) if high - low < 26 else (0,))
    ] or [low + 1]
    names = [caption(lane.by, kind, 20) for lane in sheet.lanes]
    axes.set_yticks([*pitches, *rows], [*map(pitch_name, pitches), *names])
    axes.set(xlim=(system.start, system.stop), ylim=(low - lane_height * (len(rows) + 0.1), high))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    if system.is_first:
        axes.set_title(caption(melody.title, kind, 70), loc="left", fontsize=10, y=1, pad=6)
        if sheet.has_gold:
            handles = [
                axes.plot([], [], marker, color=colour, ms=5, label=name)[0]
                for name, (marker, colour) in _MARKS.items()
            ]
            axes.legend(
                handles=handles,
                loc="lower right",
                bbox_to_anchor=(1, 1),
                ncols=3,
                frameon=False,
                borderaxespad=0,
            )


def _draw_lane(
    axes: "Axes", system: System, lane: Lane, edges: Floats, row: float, height: float, kind: str
) -> None:
    offset = system.sheet.melody.offset
    seen = [
        s
        for s in lane.stretches
        if edges[s.span[0]] < system.stop and offset[s.span[1] - 1] > system.start
    ]
    boxes = [(edges[s.span[0]], offset[s.span[1] - 1], row) for s in seen]
    _boxes(
        axes,
        boxes,
        0.72 * height,
        [s.colour + ("55" if lane.kind == "phrases" else "cc") for s in seen],
    )
    for stretch, (start, stop, _) in zip(seen, boxes, strict=True):
        if stretch.label:
            middle = (max(start, system.start) + min(stop, system.stop)) / 2
            axes.text(
                middle,
                row,
                caption(stretch.label, kind, 12),
                ha="center",
                va="center_baseline",
                fontsize=7,
            )
    for verdict, (marker, colour) in _MARKS.items():
        times = [edges[end + 1] for end, own in lane.verdicts.items() if own == verdict]
        if times := [time for time in times if system.start < time <= system.stop]:
            axes.plot(
                times,
                [row] * len(times),
                marker,
                color=colour,
                ms=6,
                mec="white",
                mew=0.5,
                clip_on=False,
            )


def _boxes(
    axes: "Axes", boxes: Sequence[tuple[float, float, float]], height: float, colours: list[str]
) -> None:
    from matplotlib.collections import PolyCollection

    corners = [
        [(x, y + dy * height / 2) for x, dy in ((a, -1), (b, -1), (b, 1), (a, 1))]
        for a, b, y in boxes
    ]
    axes.add_collection(
        PolyCollection(corners, facecolors=colours, edgecolors="white", linewidths=0.5), False
    )
