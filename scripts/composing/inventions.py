"""One composer's tunes, from its training to the file that keeps them."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from scripts.composing.composer import ComposerTask
from scripts.fitting import fitted
from transphrase import records
from transphrase.files import whole_file
from transphrase.melody import Melody
from transphrase.phrases.cadence import WINDOW_NOTES

CORPORA = ("essen", "meertens", "chorales")
"""Jazz solos and makam pieces are too long, and too few."""
AT_ONCE, LEAST_NOTES = 500, 10


def _short_tunes(melodies: Sequence[Melody]) -> list[Melody]:
    each_once = dict.fromkeys(melodies)
    return [m for m in each_once if m.meta["corpus"] in CORPORA and len(m) <= WINDOW_NOTES]


def inventions(
    training: Sequence[Melody],
    validation: Sequence[Melody],
    path: Path,
    backwards: bool,
    seed: int,
    count: int,
) -> list[Melody]:
    """About `count` tunes. The composer is kept at `path`, and its tunes beside it."""
    out = path.with_suffix(".jsonl")
    if not out.exists():
        training, validation = _short_tunes(training), _short_tunes(validation)
        composer = fitted(
            lambda: ComposerTask({"backwards": backwards}), path, training, validation, seed
        )
        torch.manual_seed(seed)
        rng = random.Random(seed)
        with whole_file(out) as file:
            for _ in range(count // AT_ONCE):
                tunes = composer.invent(rng.choices(training, k=AT_ONCE))
                file.writelines(_record(tune) for tune in tunes if len(tune) >= LEAST_NOTES)
    with out.open("rb") as lines:
        return [records.loads(line) for line in lines]


def _record(tune: Melody) -> bytes:
    """It keeps the style and terms of the tune whose metre it took, but not its name."""
    kept = {
        key: tune.meta[key] for key in ("corpus", "region", "credit", "terms") if key in tune.meta
    }
    return records.dumps(replace(tune, id="invented", meta=kept | {"invented": True}))
