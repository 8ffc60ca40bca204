"""Retrain models from nothing: python -m scripts.models [--data ARCHIVES] [--install] [NAME...]

Finished models in build/models are kept and a killed run carries on from its last epoch, so the
command can be repeated until it ends. No test set is trained or validated on.
"""

import argparse
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scripts.corpora import Corpora, validation_split
from scripts.data import BUILD
from transphrase.api import trainer
from transphrase.melody import Melody
from transphrase.models import bundled, load_model
from transphrase.recipe import Recipe
from transphrase.records import json_line

FOLDER = BUILD / "models"
Data = Callable[[Corpora], tuple[Sequence[Melody], Sequence[Melody] | None]]


@dataclass(frozen=True)
class Job:
    data: Data
    recipe: Recipe
    is_bundled: bool = False


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.model"


def europe(corpora: Corpora) -> tuple[list[Melody], list[Melody]]:
    return validation_split(corpora.part("europe", "train"))


def pop(corpora: Corpora) -> tuple[list[Melody], None]:
    return corpora.part("pop909-structure", "train")[::2], None


ABLATION_EPOCHS = 12
ABLATION_SEEDS = (0, 1)
ABLATIONS: dict[str, dict[str, Any]] = {
    "static-free": {"elmo": False, "intra_heads": 0},
    "elmo": {"intra_heads": 0},
    "intra": {"elmo": False},
    "both": {},
}

JOBS = {
    arch: Job(europe, Recipe(arch), is_bundled=True)
    for arch in ("transphrase", "bilstm-crf", "cnn-crf", "random-forest", "rbm", "etpr")
}
JOBS |= {
    f"ablation-{name}-{seed}": Job(
        europe, Recipe("transphrase", settings=settings, epochs=ABLATION_EPOCHS, seed=seed)
    )
    for name, settings in ABLATIONS.items()
    for seed in ABLATION_SEEDS
}
JOBS |= {
    name: Job(pop, Recipe("theme-encoder", settings=settings), is_bundled=True)
    for name, settings in {
        "theme-encoder": {},
        "theme-encoder-no-duration": {"duration_changes": False},
        "theme-encoder-no-pitch": {"pitch_shift": False},
    }.items()
}


def build(name: str, corpora: Corpora) -> Path:
    job, out = JOBS[name], path_of(name)
    for parent in (job.recipe.start, *job.recipe.teachers):
        if parent:
            build(Path(parent).stem, corpora)
    if not out.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        start = time.process_time()
        training, validation = job.data(corpora)
        with out.with_suffix(".log").open("ab", buffering=0) as log:
            for metrics in trainer(job.recipe).run(training, out, validation):
                log.write(json_line(metrics))
        scores = load_model(out).card["validation"]
        print(f"{name}: {time.process_time() - start:.0f} s of CPU, validation {scores}", flush=True)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--data", type=Path, help="the folder of corpus archives")
    parser.add_argument("--install", action="store_true", help="replace the bundled models")
    arguments = parser.parse_args()
    corpora = Corpora(arguments.data)
    for name in arguments.names:
        built = build(name, corpora)
        if arguments.install and JOBS[name].is_bundled:
            shutil.copyfile(built, bundled(name))


if __name__ == "__main__":
    main()
