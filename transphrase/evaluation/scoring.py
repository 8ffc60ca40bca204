"""Systems against gold labels: one row for each system, and on request for each melody.

With several annotators, a melody's score is the mean over its annotators.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from transphrase.errors import TransphraseError, UsageError
from transphrase.evaluation import panel as panels
from transphrase.evaluation.panel import Files, Layer
from transphrase.evaluation.phrases import phrase_row, phrase_summary
from transphrase.evaluation.significance import mean_interval, paired
from transphrase.evaluation.themes import theme_row
from transphrase.melody import Floats, Melody

Row = dict[str, Any]
_TESTED = {"phrases": ("f1",), "themes": ("f1", "kappa")}


def score(
    gold: Iterable[Melody] | Files,
    systems: Iterable[Melody] | Files,
    task: Layer | None = None,
    tolerance_notes: int = 0,
    per_melody: bool = False,
    seed: int = 0,
) -> list[Row]:
    """`gold` and `systems` are melodies, or several lots of them by name."""
    gold_files = {name: list(melodies) for name, melodies in _named(gold, "gold").items()}
    layer = task or panels.only_layer(m for melodies in gold_files.values() for m in melodies)
    if tolerance_notes and layer != "phrases":
        raise UsageError("a tolerance applies to phrases alone")
    truth = panels.by_melody(panels.panel(gold_files, layer))
    if not truth:
        raise TransphraseError("the gold holds no melodies; give labelled records")
    details: list[Row] = []
    summaries: list[Row] = []
    columns: dict[str, dict[str, Floats]] = {}
    for by, guesses in panels.panel(_named(systems, "pred"), layer, whole_files=True).items():
        if missing := [id for id in truth if id not in guesses]:
            raise TransphraseError(
                f"{by} has no prediction for {len(missing)} of {len(truth)} gold melodies, such as "
                f"{missing[0]}; run it on all of the gold"
            )
        rows = {
            id: {
                name: _row(melody, guesses[id], by, layer, tolerance_notes)
                for name, melody in own.items()
            }
            for id, own in truth.items()
        }
        means = [_mean(list(own.values())) for own in rows.values()]
        details += [{"by": by, "id": id} | row for id, row in zip(rows, means, strict=True)]
        columns[by] = {
            name: np.array([row[name] for row in means], float) for name in _TESTED[layer]
        }
        summary: Row = {"by": by, "melodies": len(rows)} | _summary(means, layer)
        summary |= {f"{name}_interval": mean_interval(v, seed) for name, v in columns[by].items()}
        if any(len(own) > 1 for own in rows.values()):
            names = dict.fromkeys(name for own in rows.values() for name in own)
            covered = {name: [own[name] for own in rows.values() if name in own] for name in names}
            summary["annotators"] = {
                name: {"melodies": len(own)} | _summary(own, layer) for name, own in covered.items()
            }
        summaries.append(summary)
    for summary in summaries if len(summaries) > 1 else ():
        summary["comparisons"] = [
            {"against": other, "measure": name} | paired(values, columns[other][name], seed)
            for other in columns
            if other != summary["by"]
            for name, values in columns[summary["by"]].items()
        ]
    return [*details, *summaries] if per_melody else summaries


def _named(melodies: Iterable[Melody] | Files, name: str) -> Files:
    return melodies if isinstance(melodies, Mapping) else {name: melodies}


def _row(gold: Melody, guess: Melody, by: str, layer: Layer, tolerance_notes: int) -> Row:
    panels.check_same_notes(gold, guess, "the gold", by)
    if layer == "themes" and gold.themes and guess.themes:
        return theme_row(gold, gold.themes.ranked, guess.themes.ranked)
    assert gold.phrases and guess.phrases
    return phrase_row(gold.phrases.ends, guess.phrases.ends, tolerance_notes)


def _summary(rows: Sequence[Row], layer: Layer) -> Row:
    return phrase_summary(rows) if layer == "phrases" else _mean(rows)


def _mean(values: Sequence[Any]) -> Any:
    """The mean of numbers, or field by field of rows, leaving out what is undefined."""
    if len(values) == 1:
        return values[0]
    if isinstance(values[0], dict):
        return {name: _mean([row[name] for row in values]) for name in values[0]}
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None
