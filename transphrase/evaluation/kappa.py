"""Agreement between annotators, for each melody and over all.

The items are a melody's notes but the last, for phrases, and its beats that have an onset, for
themes. `kappa` is the mean of the pairs' Cohen's kappas. The last row pools the items of all
melodies, and each pair counts on the melodies that it shares.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from transphrase.errors import TransphraseError
from transphrase.evaluation import panel as panels
from transphrase.evaluation.agreement import cohen, fleiss, krippendorff, pair_table, panel_counts
from transphrase.evaluation.panel import Files, Layer
from transphrase.evaluation.significance import interval, resampled_sums
from transphrase.evaluation.themes import beat_starts, marked_beats
from transphrase.melody import Bools, Floats, Melody, end_flags

Pair = tuple[str, str]
_PANEL = 6
"""The length of `panel_counts`, which the pairs' tables follow in a melody's counts."""


def kappa(
    melodies: Iterable[Melody] | Files, task: Layer | None = None, seed: int = 0
) -> list[dict[str, Any]]:
    """`melodies` may be several lots by name, such as one for each annotator."""
    named = melodies if isinstance(melodies, Mapping) else {"records": melodies}
    files = {name: list(lot) for name, lot in named.items()}
    layer = task or panels.only_layer(melody for lot in files.values() for melody in lot)
    labelled = panels.by_melody(panels.panel(files, layer))
    pairs = sorted({pair for own in labelled.values() for pair in combinations(sorted(own), 2)})
    if not pairs:
        raise TransphraseError(
            "no melody has two annotators; give records with one id and different by"
        )
    rows, shared = [], []
    for id in dict.fromkeys(melody.id for lot in files.values() for melody in lot):
        own = labelled[id]
        counts = _counts(own, pairs, layer)
        shared += [counts] if len(own) > 1 else []
        rows.append({"id": id, "annotators": sorted(own)} | _row(counts, pairs))
    samples = _measures(resampled_sums(np.array(shared), seed))
    names = sorted({name for pair in pairs for name in pair})
    overall: dict[str, Any] = {"id": None, "melodies": len(shared), "annotators": names} | _row(
        np.sum(shared, 0), pairs
    )
    each = dict(zip(pairs, samples.pop("pairs").T, strict=True))
    for pair in overall["pairs"]:
        pair["interval"] = interval(each[tuple(pair["between"])]) if len(shared) > 1 else None
    overall |= {
        f"{k}_interval": interval(v) if len(shared) > 1 else None for k, v in samples.items()
    }
    return [*rows, overall]


def _counts(own: Mapping[str, Melody], pairs: Sequence[Pair], layer: Layer) -> Floats:
    starts = beat_starts(next(iter(own.values())))
    flags: dict[str, Bools] = {}
    for by, melody in own.items():
        if layer == "themes" and melody.themes:
            flags[by] = marked_beats(starts, melody.themes.ranked)
        elif melody.phrases:
            flags[by] = end_flags(melody.phrases.ends)[:-1]
    tables = [
        pair_table(flags[a], flags[b]) if a in own and b in own else np.zeros(4) for a, b in pairs
    ]
    whole = panel_counts(np.array(list(flags.values()))) if len(own) > 1 else np.zeros(_PANEL)
    return np.concatenate((whole, *tables))


def _measures(counts: Floats) -> dict[str, Floats]:
    each = cohen(counts[..., _PANEL:].reshape(*counts.shape[:-1], -1, 4))
    defined = (~np.isnan(each)).sum(axis=-1)
    return {
        "kappa": np.nansum(each, axis=-1) / np.where(defined, defined, np.nan),
        "fleiss": fleiss(counts[..., :_PANEL]),
        "krippendorff": krippendorff(counts[..., :_PANEL]),
        "pairs": each,
    }


def _row(counts: Floats, pairs: Sequence[Pair]) -> dict[str, Any]:
    measures = _measures(counts)
    items = counts[_PANEL:].reshape(-1, 4).sum(axis=1)
    listed = [
        {"between": list(pair), "items": int(size), "kappa": _defined(value)}
        for pair, size, value in zip(pairs, items, measures.pop("pairs"), strict=True)
        if size
    ]
    return (
        {"items": int(counts[0])}
        | {k: _defined(v) for k, v in measures.items()}
        | {"pairs": listed}
    )


def _defined(value: Floats) -> float | None:
    return None if np.isnan(value) else float(value)
