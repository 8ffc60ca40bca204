"""Find the phrases and themes of melodies. `docs/python.md` describes this interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.6.0"

if TYPE_CHECKING:
    from transphrase.api import (
        export,
        find_themes,
        label,
        read,
        segment,
        segmenter,
        show,
        theme_finder,
        train,
        write,
    )
    from transphrase.augmentation import augment
    from transphrase.corpora import load_corpus
    from transphrase.errors import InputError, TransphraseError, UsageError
    from transphrase.evaluation.kappa import kappa
    from transphrase.evaluation.scoring import score
    from transphrase.families import split
    from transphrase.melody import Melody
    from transphrase.records import from_record, to_record

__all__ = [
    "InputError", "Melody", "TransphraseError", "UsageError", "augment", "export", "find_themes",
    "from_record", "kappa", "label", "load_corpus", "read", "score", "segment", "segmenter", "show",
    "split", "theme_finder", "to_record", "train", "write",
]  # fmt: skip
_HOMES = (
    *("errors", "melody", "records", "augmentation", "families", "corpora"),
    *("evaluation.scoring", "evaluation.kappa", "api"),
)


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that a command loads only what it needs."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
