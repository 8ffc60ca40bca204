"""What to train, and how. It stands apart from `learning`, so that naming it needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Recipe:
    """Whatever is left as None comes from the architecture."""

    arch: str | None = None
    start: str | Path | None = None
    """A model to fine-tune: its file, or a bundled model's name."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the architecture's config."""
    teachers: tuple[str | Path, ...] = ()
    """Models whose mean opinion is learned beside the labels."""
    folds: int | None = None
    device: str = "cpu"
    seed: int = 0
    preset: Literal["paper"] | None = None
    epochs: int | None = None
    rate: float | None = None
    batch_size: int | None = None
    patience: int | None = None
