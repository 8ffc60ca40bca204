"""Retrain models from nothing: python -m scripts.models [--data ARCHIVES] [--install] [NAME...]

Finished models in build/models are kept and a killed run carries on from its last epoch, so the
command can be repeated until it ends. No test set is trained or validated on.
"""

import argparse
import random
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from scripts.composing.inventions import inventions
from scripts.corpora import PHRASE_CORPORA, VALIDATION_FOLD, Corpora, validation_split
from scripts.data import BUILD
from scripts.fitting import fitted
from scripts.judge import JudgeTask
from transphrase.api import trainer
from transphrase.families import interval_keys, split
from transphrase.files import whole_file
from transphrase.melody import Melody
from transphrase.models import bundled, load_model, write_model
from transphrase.models.runtime import on_cpu
from transphrase.phrases import DEFAULT
from transphrase.recipe import Recipe
from transphrase.records import json_line

FOLDER = BUILD / "models"
REPEATS = {"china": 2, "meertens": 2, "chorales": 5}
TEACHERS = tuple(f"teacher-{seed}" for seed in range(1, 7))
EXPERTS = tuple(f"expert-{seed}" for seed in range(1, 6))
"""Teachers of Europe's tunes alone, which they phrase better than teachers of all styles do."""
COMPOSERS, INVENTED_BY_EACH, REAL_PASSES = 4, 100_000, 9
JUDGED_TUNES = 300_000
SPECIALISTS = {
    "europe": ("european", 8),
    "china": ("chinese", 8),
    "meertens": ("dutch", 10),
    "chorales": ("chorale", 8),
    "jazz": ("jazz", 14),
    "makam": ("makam", 12),
}
"""By corpus, its style and the epochs for a teacher that knows that style alone."""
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


def styles(
    corpora: Corpora, names: Iterable[str] = PHRASE_CORPORA, repeats: Mapping[str, int] = REPEATS
) -> tuple[list[Melody], list[Melody]]:
    """Small corpora are seen more often, and a third of the validation fold is enough to keep back.

    Corpora share hymn and folk tunes, so a melody that opens or closes as another corpus's test
    melody does is left out.
    """
    tested = {
        key: melody.meta["corpus"]
        for name in PHRASE_CORPORA
        for melody in corpora.part(name, "test")
        for key in interval_keys(melody)
    }
    training: list[Melody] = []
    validation: list[Melody] = []
    for name in names:
        for melody in corpora.part(name, "train"):
            meta = melody.meta
            if meta["fold"] == VALIDATION_FOLD and zlib.crc32(meta["family"].encode()) % 3 == 0:
                validation.append(melody)
            elif all(tested.get(key) in (None, meta["corpus"]) for key in interval_keys(melody)):
                training += [melody] * repeats.get(name, 1)
    return training, validation


def with_inventions(corpora: Corpora) -> tuple[list[Melody], list[Melody]]:
    """Every other composer writes backwards."""
    training, validation = styles(corpora)
    tunes = training * REAL_PASSES
    for seed in range(1, COMPOSERS + 1):
        path = path_of(f"composer-{seed}")
        tunes += inventions(training, validation, path, seed % 2 == 0, seed, INVENTED_BY_EACH)
    return tunes, validation


def fifty_makams(corpora: Corpora) -> tuple[list[Melody], list[Melody]]:
    training = corpora.part("makam", "train")
    pieces = list({melody.meta["family"]: melody for melody in training}.values())
    chosen = random.Random(0).sample(pieces, 50)
    return chosen[:45], chosen[45:]


def pop(corpora: Corpora) -> tuple[list[Melody], None]:
    return corpora.part("pop909-structure", "train")[::2], None


def protocol(corpora: Corpora, by_family: bool) -> list[Melody]:
    """Essen's European tunes split 90/10 anew: at random as in the paper, or by family.

    These models measure a protocol and are never bundled, so they may see fold 0.
    """
    tunes = corpora.part("europe")
    if not by_family:
        tunes = [replace(melody, meta=melody.meta | {"family": melody.id}) for melody in tunes]
    return split(tunes, 0.1)


def _protocol_data(corpora: Corpora, by_family: bool) -> tuple[list[Melody], None]:
    return [m for m in protocol(corpora, by_family) if m.meta["split"] == "train"], None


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
JOBS |= {
    name: Job(styles, Recipe(settings={"width": 112}, epochs=22, seed=seed))
    for seed, name in enumerate(TEACHERS, 1)
}
JOBS |= {
    f"only-{name}": Job(
        partial(styles, names=[name]),
        Recipe(settings={"only_style": style, "width": 64}, epochs=epochs),
    )
    for name, (style, epochs) in SPECIALISTS.items()
}
JOBS |= {
    name: Job(
        partial(styles, names=["europe"]),
        Recipe(settings={"only_style": "european"}, epochs=42, seed=seed),
    )
    for seed, name in enumerate(EXPERTS, 1)
}
_TAUGHT = Recipe(teachers=tuple(map(path_of, (*TEACHERS, *(f"only-{n}" for n in SPECIALISTS)))))
JOBS["student"] = Job(styles, replace(_TAUGHT, epochs=68, settings={"dropout": 0.05}))
JOBS["generalist"] = Job(
    styles,
    replace(
        _TAUGHT, start=path_of("student"), epochs=30, rate=6e-4, seed=1, settings={"dropout": 0.02}
    ),
)
_LAST_TEACHERS = ("generalist", *EXPERTS, *(f"only-{n}" for n in SPECIALISTS if n != "europe"))
_LAST_TAUGHT = Recipe(teachers=tuple(map(path_of, _LAST_TEACHERS)))
_APPRENTICE = {"width": 96, "dropout": 0.03, "expert_style": "european", "teachers_share": 0.6}
JOBS["apprentice"] = Job(
    with_inventions, replace(_LAST_TAUGHT, settings=_APPRENTICE, epochs=3, rate=3e-3, batch_size=96)
)
JOBS["pupil"] = Job(
    partial(styles, repeats={}), Recipe(settings={"width": 128, "dropout": 0.16}, epochs=70)
)
# Among tunes seen once each, the few chorales are learned a point or more worse than they can be.
JOBS["scholar"] = Job(
    partial(styles, repeats=REPEATS | {"chorales": 15}),
    Recipe(start=path_of("pupil"), epochs=2, rate=2e-4),
)
JOBS["master"] = Job(
    styles,
    replace(
        _LAST_TAUGHT,
        start=path_of("apprentice"),
        settings={"teachers_share": 0.75},
        epochs=6,
        rate=4e-4,
        seed=1,
    ),
)
JOBS |= {
    f"without-{name or 'nothing'}": Job(
        partial(styles, names=[other for other in PHRASE_CORPORA if other != name]),
        Recipe(epochs=5),
    )
    for name in ("", *PHRASE_CORPORA)
}
JOBS["makam-tuned"] = Job(fifty_makams, Recipe(start=path_of("without-makam")))
JOBS["pretrained"] = Job(
    europe, Recipe("transphrase", settings={"pretrain_epochs": 3}, epochs=ABLATION_EPOCHS + 3)
)
JOBS |= {
    f"protocol-{name}": Job(
        partial(_protocol_data, by_family=name == "family"),
        Recipe("transphrase", folds=5, epochs=ABLATION_EPOCHS),
    )
    for name in ("random", "family")
}


def build_judge(corpora: Corpora) -> Path:
    if not (out := path_of("judge")).exists():
        segmenter = on_cpu(load_model(build("master", corpora)))
        tunes, validation = with_inventions(corpora)
        tunes = random.Random(0).sample(tunes, JUDGED_TUNES)
        fitted(lambda: JudgeTask(segmenter), out, tunes, validation, 0, exported=True)
    return out


def build_cadence(corpora: Corpora) -> Path:
    """The default segmenter is one network with its advisers."""
    if not (out := path_of(DEFAULT)).exists():
        main = load_model(build("master", corpora))
        advisers = {"scholar": build("scholar", corpora), "judge": build_judge(corpora)}
        with whole_file(out) as file:
            write_model(
                file,
                main.card,
                main.arrays,
                main.member("network.onnx"),
                advisers={name: load_model(path) for name, path in advisers.items()},
            )
    return out


def build(name: str, corpora: Corpora) -> Path:
    if name == DEFAULT:
        return build_cadence(corpora)
    job, out = JOBS[name], path_of(name)
    if not out.exists():
        for parent in filter(None, (job.recipe.start, *job.recipe.teachers)):
            build(Path(parent).stem, corpora)
        FOLDER.mkdir(parents=True, exist_ok=True)
        start = time.process_time()
        training, validation = job.data(corpora)
        with out.with_suffix(".log").open("ab", buffering=0) as log:
            for metrics in trainer(job.recipe).run(training, out, validation):
                log.write(json_line(metrics))
        scores = load_model(out).card["validation"]
        print(
            f"{name}: {time.process_time() - start:.0f} s of CPU, validation {scores}", flush=True
        )
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*JOBS, DEFAULT]
    parser.add_argument("names", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--data", type=Path, help="the folder of corpus archives")
    parser.add_argument("--install", action="store_true", help="replace the bundled models")
    arguments = parser.parse_args()
    corpora = Corpora(arguments.data)
    for name in arguments.names:
        built = build(name, corpora)
        if arguments.install and (name == DEFAULT or JOBS[name].is_bundled):
            shutil.copyfile(built, bundled(name))


if __name__ == "__main__":
    main()
