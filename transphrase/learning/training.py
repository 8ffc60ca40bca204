"""From melodies to a model file: the split, the folds, the card."""

import hashlib
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import torch

from transphrase import __version__, records
from transphrase.errors import TransphraseError, UsageError, choose
from transphrase.families import deal
from transphrase.files import whole_file
from transphrase.learning.architectures import TASKS, check_device, in_torch
from transphrase.learning.export import to_onnx
from transphrase.learning.loop import fit
from transphrase.learning.task import Schedule, Task, configured
from transphrase.learning.transphrase import PAPER_SCHEDULE
from transphrase.melody import Melody
from transphrase.models import Model, bundled, load_model, write_model
from transphrase.phrases import DEFAULT
from transphrase.recipe import Recipe

FOREST = "random-forest"
VALIDATION_SHARE = 0.1
LEAST_EPOCH = 300
"""Unless the epochs are given, a smaller set is gone through several times in each."""
FINE_TUNING_RATE = 0.25
"""The share of an architecture's learning rate that fine-tuning uses."""
Melodies = Sequence[Melody]


class Trainer:
    """A recipe, checked before any melody is read."""

    def __init__(self, recipe: Recipe) -> None:
        check_device(recipe.device)
        self.recipe = recipe
        self.start = _model(recipe.start) if recipe.start else None
        self.arch = recipe.arch or (self.start.arch if self.start else DEFAULT)
        self.kind = choose({**TASKS, FOREST: None}, self.arch, "architecture")
        if self.start and (self.start.arch != self.arch or not self.kind):
            raise UsageError(f"{self.arch} cannot start from the {self.start.arch} model")
        if recipe.teachers and self.arch != DEFAULT:
            raise UsageError(f"only {DEFAULT} learns from teachers")
        self.teachers = [_model(path) for path in recipe.teachers]
        if any(teacher.arch != DEFAULT for teacher in self.teachers):
            raise UsageError(f"a teacher must be a {DEFAULT} model")
        if self.kind:
            self._task()

    def run(
        self, melodies: Melodies, out: Path, validation: Melodies | None = None
    ) -> Iterator[dict[str, Any]]:
        """Train, yielding each epoch's metrics, and write the model once the last is taken.

        With folds, each fold's model is written beside `out`, and the best of them to `out`.
        """
        self._check_labels([*melodies, *(validation or ())])
        if not melodies or (validation is not None and not validation):
            raise TransphraseError("there are no melodies to learn from or validate on; give some")
        folds, seed = self.recipe.folds, self.recipe.seed
        if folds and validation:
            raise UsageError("folds make their own validation sets; give one or the other")
        if validation:
            yield from self._one(melodies, validation, out)
            return
        parts = deal(
            melodies, [1] * folds if folds else [VALIDATION_SHARE, 1 - VALIDATION_SHARE], seed
        )
        cards: dict[Path, dict[str, Any]] = {}
        for fold in range(folds or 1):
            held_out = [m for m, part in zip(melodies, parts, strict=True) if part == fold]
            rest = [m for m, part in zip(melodies, parts, strict=True) if part != fold]
            if not folds:
                yield from self._one(rest, held_out, out)
                return
            path = out.with_name(f"{out.stem}.fold{fold + 1}{out.suffix}")
            if not _is_done(path, self._run_key(rest, held_out)) or fold == folds - 1:
                yield from ({"fold": fold + 1} | row for row in self._one(rest, held_out, path))
            cards[path] = load_model(path).card
        scores = {path: next(iter(card["validation"].values())) for path, card in cards.items()}
        best = load_model(max(scores, key=scores.__getitem__))
        values = list(scores.values())
        summary = {"scores": values, "mean": mean(values), "deviation": stdev(values)}
        with whole_file(out) as file:
            card = best.card | {"cross_validation": summary}
            write_model(file, card, best.arrays, best.member("network.onnx"))

    def _check_labels(self, melodies: Melodies) -> None:
        if self.kind and not self.kind.needs_labels:
            return
        if bare := [melody.id for melody in melodies if not melody.phrases]:
            raise TransphraseError(
                f"{len(bare)} of {len(melodies)} melodies have no phrases to learn from, such as "
                f"{bare[0]}; give labelled records, or train rbm or etpr, which need none"
            )

    def _task(self) -> Task:
        assert self.kind
        torch.manual_seed(self.recipe.seed)
        if self.start:
            task = in_torch(self.start, self.recipe.device, self.recipe.settings)
        else:
            task = self.kind(self.recipe.settings)
            task.network.to(self.recipe.device)
        task.teachers = [in_torch(teacher, self.recipe.device) for teacher in self.teachers]
        return task

    def _schedule(self, task: Task, melodies: int) -> Schedule:
        schedule = PAPER_SCHEDULE if self.recipe.preset == "paper" else task.schedule
        if self.start and not self.recipe.preset:
            share = FINE_TUNING_RATE * min(melodies / task.ample_melodies, 1)
            schedule = replace(schedule, rate=schedule.rate * share)
        if not self.recipe.epochs:
            schedule = replace(schedule, passes=max(schedule.passes, LEAST_EPOCH // melodies))
        given = {
            name: getattr(self.recipe, name)
            for name in ("epochs", "rate", "batch_size", "patience")
        }
        return replace(schedule, **{name: value for name, value in given.items() if value})

    def _run_key(self, training: Melodies, validation: Melodies) -> str:
        models = [model.version for model in (self.start, *self.teachers) if model]
        recipe = replace(self.recipe, device="cpu", start=None, teachers=())
        digest = hashlib.sha256(repr((__version__, recipe, models, len(training))).encode())
        for melody in (*training, *validation):
            digest.update(records.dumps(melody))
        return digest.hexdigest()[:16]

    def _one(self, training: Melodies, validation: Melodies, out: Path) -> Iterator[dict[str, Any]]:
        key, seed = self._run_key(training, validation), self.recipe.seed
        checkpoint = out.with_name(f"{out.name}.checkpoint")
        card: dict[str, Any] = {"arch": self.arch, "run": key, "seed": seed}
        card |= {"melodies": len(training), "notes": sum(map(len, training))}
        card["data"] = _credits(
            training, [model for model in (self.start, *self.teachers) if model]
        )
        # Claimed first, so that a bad path or a second run is refused before the long work.
        with whole_file(out) as file:
            if not self.kind:
                from transphrase.learning.forest import DEFAULTS, fit_forest

                settings = configured(DEFAULTS, self.recipe.settings)
                card["config"], card["validation"], network = fit_forest(
                    settings, training, validation, seed
                )
                yield {"epoch": 1, "validation": card["validation"]}
                write_model(file, card, {}, network)
                return
            task = self._task()
            schedule = self._schedule(task, len(training))
            yield from fit(task, training, validation, schedule, seed, checkpoint, key)
            task.finish(training, validation)
            card |= {"config": task.config, "schedule": asdict(schedule)}
            card["validation"] = task.validate(validation)
            example = task.batches(training[:8], 8, random.Random(0))[0]()
            write_model(file, card, task.weights(), to_onnx(task.network, task.inputs, example))
        checkpoint.unlink(missing_ok=True)


def _model(name: str | Path) -> Model:
    """A model file, or the bundled model of that name."""
    is_bundled = str(name) in TASKS and not Path(name).exists()
    return load_model(bundled(str(name)) if is_bundled else Path(name))


def _is_done(path: Path, run_key: str) -> bool:
    return path.exists() and load_model(path).card.get("run") == run_key


def _credits(melodies: Melodies, parents: Sequence[Model]) -> dict[str, Mapping[str, Any]]:
    """The known corpora that a model learns from, at first or second hand, with their terms."""
    inherited = {name: row for model in parents for name, row in model.card.get("data", {}).items()}
    return inherited | {
        str(melody.meta["corpus"]): {name: melody.meta.get(name) for name in ("credit", "terms")}
        for melody in melodies
        if "corpus" in melody.meta
    }
