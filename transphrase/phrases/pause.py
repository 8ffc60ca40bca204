"""A phrase ends before a rest."""

from collections.abc import Sequence

from transphrase.melody import Melody
from transphrase.phrases.method import Boundaries

SHORTEST_REST_QUARTERS = 0.015
"""Anything shorter is rounding, as when a triplet is typed as 0.33."""


def find(melodies: Sequence[Melody]) -> list[Boundaries]:
    return [Boundaries(melody.rest_after > SHORTEST_REST_QUARTERS) for melody in melodies]
