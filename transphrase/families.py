"""Which melodies are versions of one tune, and splits that keep them together."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from transphrase.errors import TransphraseError, UsageError
from transphrase.melody import Melody

OPENING_INTERVALS = 12
CLOSING_INTERVALS = 16
TITLE_LETTERS = 20


def kinship_keys(melody: Melody) -> list[object]:
    """Whatever, when two melodies share it, makes them one family.

    An augmented copy goes with its origin, and a corpus's own families are taken as they are.
    Otherwise the notes and the title decide.
    """
    origin = melody.meta.get("origin_id")
    keys: list[object] = [("id", melody.id), ("id", str(origin or melody.id))]
    if family := melody.meta.get("family"):
        return [*keys, ("family", str(family))]
    keys += interval_keys(melody)
    title = re.sub(r"[\W_]", "", str(melody.meta.get("title", ""))).casefold()
    return [*keys, ("title", title)] if len(title) >= TITLE_LETTERS else keys


def interval_keys(melody: Melody) -> list[object]:
    intervals = np.diff(melody.pitch)
    return [
        ("opens", intervals[:OPENING_INTERVALS].tobytes()),
        ("closes", intervals[-CLOSING_INTERVALS:].tobytes()),
    ]


def families(
    melodies: Sequence[Melody], keys: Callable[[Melody], Iterable[object]] = kinship_keys
) -> list[str]:
    """For each melody, the least id among all that are linked to it by shared keys."""
    leader = {melody.id: melody.id for melody in melodies}

    def root(name: str) -> str:
        while leader[name] != name:
            leader[name] = leader[leader[name]]
            name = leader[name]
        return name

    first: dict[object, str] = {}
    for melody in melodies:
        for key in keys(melody):
            low, high = sorted((root(first.setdefault(key, melody.id)), root(melody.id)))
            leader[high] = low
    return [root(melody.id) for melody in melodies]


def deal(melodies: Sequence[Melody], shares: Sequence[float], seed: int = 0) -> list[int]:
    """Give each melody a part, whole families at a time, with sizes close to `shares`."""
    names = families(melodies)
    sizes = Counter(names)
    if len(sizes) < len(shares):
        raise TransphraseError(
            f"{len(shares)} parts need at least as many different tunes, and there are "
            f"{len(sizes)}; give more tunes"
        )
    order = sorted(sizes)
    random.Random(seed).shuffle(order)
    filled = [0] * len(shares)
    part_of = {}
    for name in order:
        part = min(range(len(shares)), key=lambda k: (filled[k] / shares[k], -shares[k]))
        part_of[name] = part
        filled[part] += sizes[name]
    return [part_of[name] for name in names]


def split(
    melodies: Iterable[Melody], test_share: float = 0.1, folds: int | None = None, seed: int = 0
) -> list[Melody]:
    """The melodies with `family`, `split` and, given `folds`, `fold` in their `meta`."""
    if not 0 < test_share < 1:
        raise UsageError("the test share must lie between 0 and 1, such as 0.1")
    melodies = list(melodies)
    parts = deal(melodies, [1] * folds if folds else [test_share, 1 - test_share], seed)
    placed = []
    for melody, family, part in zip(melodies, families(melodies), parts, strict=True):
        meta = {"family": family} | melody.meta | {"split": "train" if part else "test"}
        placed.append(replace(melody, meta=meta | {"fold": part} if folds else meta))
    return placed
