"""What every theme finder is given and gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from transphrase.melody import Melody, Theme

Finder = Callable[[Sequence[Melody]], list[tuple[Melody, list[Theme]]]]
"""For each melody, the melody itself, perhaps with form letters now, and its themes."""


@dataclass(frozen=True)
class Wishes:
    top: int = 3
    variation: float | None = None
    """For the default method: how far an occurrence may differ, from 0 for not at all."""
    eps: float | None = None
    """For cl: DBSCAN's radius."""
