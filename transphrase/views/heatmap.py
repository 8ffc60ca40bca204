"""TransPhrase's attention in a free and an intra-phrase head, with the boundaries marked."""

from collections.abc import Mapping, Sequence

import numpy as np

from transphrase.errors import UsageError
from transphrase.melody import Floats, Melody
from transphrase.views.figure import Figure, caption, saved, style


def heat_maps(maps: Sequence[tuple[Melody, Mapping[str, Floats]]], kind: str) -> bytes:
    """For each melody, attention (notes, notes) by the name of the head."""
    if kind != "pdf" and len(maps) > 1:
        raise UsageError("a heat map shows one melody; choose it with --id, or write a PDF")
    with style():
        return saved((_figure(melody, heads, kind) for melody, heads in maps), kind)


def _figure(melody: Melody, heads: Mapping[str, Floats], kind: str) -> Figure:
    figure = Figure((5 * len(heads), 4.6), layout="constrained")
    for axes, (name, attention) in zip(
        figure.subplots(1, len(heads), squeeze=False)[0], heads.items(), strict=True
    ):
        size = len(attention)
        image = axes.imshow(
            attention, "Blues", vmin=0, vmax=np.percentile(attention, 99.5), interpolation="nearest"
        )
        edges = [
            end + 0.5 for end in (melody.phrases.ends if melody.phrases else ()) if end < size - 1
        ]
        # A grid of many boundaries would hide the map, so those are only ticks at its edge.
        reach = size - 0.5 if len(edges) <= 12 else size / 30
        for lines in (axes.vlines, axes.hlines):
            lines(edges, -0.5, reach, "#c1121f", "dashed" if len(edges) <= 12 else "solid", lw=0.7)
        axes.set(title=name, xlabel="note attended to", ylabel="note attending")
        figure.colorbar(image, ax=axes, shrink=0.8, label="attention", extend="max")
    cut = f" (the first {size} notes)" if size < len(melody) else ""
    figure.suptitle(caption(melody.title, kind) + cut, fontsize=10)
    return figure
