"""Scores for phrase boundaries.

`precision`, `recall` and `f1` follow the published convention: the final note counts, and the
scores are averaged over melodies. `interior` leaves the final note out and pools the counts.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Counts(NamedTuple):
    hits: int
    false_alarms: int
    misses: int

    def scores(self) -> dict[str, float | None]:
        hits, false_alarms, misses = self
        return {
            "precision": _ratio(hits, hits + false_alarms),
            "recall": _ratio(hits, hits + misses),
            "f1": _ratio(2 * hits, 2 * hits + false_alarms + misses),
        }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def matches(
    reference: Sequence[int], estimate: Sequence[int], tolerance_notes: int = 0
) -> list[tuple[int, int]]:
    """As many pairs of boundaries as can be made, each boundary in one at most. Both lists rise.

    >>> matches([4, 6], [5], tolerance_notes=1)
    [(4, 5)]
    """
    pairs, guess = [], 0
    for boundary in reference:
        while guess < len(estimate) and estimate[guess] < boundary - tolerance_notes:
            guess += 1
        if guess < len(estimate) and estimate[guess] <= boundary + tolerance_notes:
            pairs.append((boundary, estimate[guess]))
            guess += 1
    return pairs


def count_hits(
    reference: Sequence[int], estimate: Sequence[int], tolerance_notes: int = 0
) -> Counts:
    hits = len(matches(reference, estimate, tolerance_notes))
    return Counts(hits, len(estimate) - hits, len(reference) - hits)


def phrase_row(
    reference: Sequence[int], estimate: Sequence[int], tolerance_notes: int = 0
) -> dict[str, Any]:
    """One melody's scores, from its two lists of phrase ends."""
    interior = count_hits(reference[:-1], estimate[:-1], tolerance_notes)
    whole = interior._replace(hits=interior.hits + 1)
    return whole.scores() | {"interior": interior.scores() | interior._asdict()}


def phrase_summary(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    pooled = Counts(*(sum(row["interior"][name] for row in rows) for name in Counts._fields))
    means = {name: sum(row[name] for row in rows) / len(rows) for name in pooled.scores()}
    return means | {"interior": pooled.scores()}
