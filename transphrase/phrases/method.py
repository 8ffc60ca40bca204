"""What every segmenter is given and gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from transphrase.melody import Bools, Floats, Melody
from transphrase.models.runtime import Trained

STYLES = ("european", "chinese", "dutch", "chorale", "jazz", "makam")


class Boundaries(NamedTuple):
    """For each note, whether a phrase ends on it and, where the method knows, how probably."""

    is_end: Bools
    probability: Floats | None = None


@dataclass(frozen=True)
class Taste:
    """The choices that the default segmenter offers."""

    style: str | None = None
    """One of `STYLES`; inferred from the melody when absent."""
    granularity: float = 0.0
    """Above 0 for finer phrases, below for coarser: the boundaries' log-odds move by this much."""


Learned = Callable[[Sequence[Melody], Trained, Taste], list[Boundaries]]
"""The `find` of a learned method. That of a rule takes the melodies alone."""
