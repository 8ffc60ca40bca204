"""Scores as table cells."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import transphrase
from transphrase.melody import Floats, Melody


def scored(gold: Sequence[Melody], *arguments: Any, **options: Any) -> dict[str, Any]:
    """The score of `segment` with these arguments."""
    return transphrase.score(gold, transphrase.segment(gold, *arguments, **options), "phrases")[0]


def each_scored(gold: Sequence[Melody], model: Path) -> Floats:
    """(melodies, 3): precision, recall and F1."""
    rows = transphrase.score(gold, transphrase.segment(gold, model=model), per_melody=True)
    return np.array(
        [[row[key] for key in ("precision", "recall", "f1")] for row in rows if "id" in row]
    )


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def with_interval(row: dict[str, Any]) -> str:
    return "{} ({} to {})".format(*map(percent, (row["f1"], *row["f1_interval"])))


def comparison(row: dict[str, Any], against: str, measure: str = "f1") -> dict[str, Any] | None:
    found = (c for c in row["comparisons"] if (c["against"], c["measure"]) == (against, measure))
    return next(found, None)


def difference(test: dict[str, Any]) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(
        *(100 * v for v in (test["difference"], *test["interval"]))
    )


def p_values(test: dict[str, Any]) -> str:
    values: Iterable[float] = (test["t_test_p"], test["permutation_p"])
    return ", ".join("<0.001" if p < 0.001 else f"{p:.3f}" for p in values)
