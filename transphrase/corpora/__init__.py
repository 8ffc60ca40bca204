"""Labelled corpora, each with its credit, its terms and a fixed split.

A corpus is a module with `CREDIT`, `TERMS` and `load(folder)`. Every melody's `meta` gets its
`corpus`, `family` and `fold`, from 0 to 9. The test set is fold 0 of Essen and of POP909, and
folds 0 and 1 of the others.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from transphrase.errors import TransphraseError, UsageError, choose
from transphrase.melody import Melody

CORPORA = {
    "essen": "essen",
    "esac": "esac",
    "meertens": "meertens",
    "chorales": "chorales",
    "jazz": "jazz",
    "makam": "makam",
    "pop909": "pop909",
    "pop909-structure": "pop909_structure",
    "theme-annotations": "theme_annotations",
    "jkupdd": "jkupdd",
}
Split = Literal["train", "test"]


def load_corpus(
    name: str, folder: Path | None = None, split: Split | None = None, region: str | None = None
) -> Iterator[Melody]:
    """The melodies of a known corpus. `folder` is the corpus's own, or the one above it."""
    module = import_module(f"{__name__}.{choose(CORPORA, name, 'corpus')}")
    if folder is None and name != "essen":
        raise UsageError(f"{name} is not bundled; give the folder that holds it")
    if folder and (folder / name).is_dir():
        folder /= name
    credit = {"corpus": name, "credit": module.CREDIT, "terms": module.TERMS}
    regions, found = set(), False
    try:
        for melody in module.load(folder):
            regions.add(melody.meta.get("region"))
            if split in (None, melody.meta["split"]) and (
                region is None or region.lower() == melody.meta.get("region")
            ):
                found = True
                yield replace(melody, meta=melody.meta | credit)
    except OSError as error:
        raise TransphraseError(f"{error.filename or folder}: {error.strerror or error}") from None
    except (KeyError, IndexError, ValueError, EOFError) as error:
        raise TransphraseError(f"{folder}: not laid out as the {name} corpus is: {error}") from None
    if not regions:
        raise TransphraseError(f"{folder}: holds nothing of {name}; give the corpus's own folder")
    if region and region.lower() not in regions:
        known = ", ".join(sorted(filter(None, regions))) or "none"
        raise UsageError(f"{name} has no region {region!r}; it has {known}")
    if not found:
        raise UsageError(f"{name} has no {split} part")


def placed(family: str, fold: int, test: bool) -> dict[str, Any]:
    return {"family": family, "fold": fold, "split": "test" if test else "train"}


def placed_by_family(family: str) -> dict[str, Any]:
    """A fold that depends on the family's name alone, with a fifth of the families for testing."""
    fold = int.from_bytes(hashlib.sha256(family.encode()).digest()[:8]) % 10
    return placed(family, fold, fold < 2)
