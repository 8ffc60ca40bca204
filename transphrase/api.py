"""The Python interface: one function for whatever a command does."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transphrase import records
from transphrase.errors import InputError, UsageError
from transphrase.files import whole_file
from transphrase.formats.options import ReadOptions
from transphrase.melody import Melody
from transphrase.models import Model
from transphrase.models.runtime import Trained, on_cpu
from transphrase.phrases import Segmenter
from transphrase.phrases.method import Taste
from transphrase.recipe import Recipe
from transphrase.stream.sources import Sources
from transphrase.stream.work import Work
from transphrase.stream.workers import outcomes
from transphrase.themes import ThemeFinder
from transphrase.themes.method import Wishes

if TYPE_CHECKING:
    from transphrase.learning.training import Trainer

PathLike = str | os.PathLike[str]
BATCH_NOTES = 100_000


def read(
    *paths: PathLike, on_error: Callable[[InputError], object] | None = None, **options: Any
) -> Iterator[Melody]:
    """The melodies of records, music files and folders. `options` are those of `ReadOptions`.

    A bad record or file raises `InputError`, unless `on_error` is there to take it.
    """
    reading = ReadOptions(**options)
    for batch in outcomes(Sources(paths, format=reading.format), Work(reading)):
        for outcome in batch:
            if isinstance(outcome, Melody):
                yield outcome
            elif on_error:
                on_error(outcome)
            else:
                raise outcome


def write(melodies: Iterable[Melody], path: PathLike) -> None:
    """Write JSONL. The file appears whole or not at all."""
    with whole_file(Path(path)) as file:
        file.writelines(map(records.dumps, melodies))


def segmenter(
    method: str | None = None,
    model: PathLike | None = None,
    *,
    device: str = "cpu",
    style: str | None = None,
    granularity: float = 0.0,
) -> Segmenter:
    """A loaded method, to call on one list of melodies after another."""
    path = None if model is None else Path(model)
    return Segmenter(method, path, Taste(style, granularity), _runtime(device))


def segment(melodies: Iterable[Melody], *arguments: Any, **options: Any) -> Iterator[Melody]:
    """The melodies with their phrases. The other arguments are those of `segmenter`."""
    return _in_batches(segmenter(*arguments, **options), melodies)


def theme_finder(
    method: str | None = None, model: PathLike | None = None, *, device: str = "cpu", **wishes: Any
) -> ThemeFinder:
    """A loaded method, to call on lists of melodies. `wishes` are `top`, `variation` and `eps`."""
    path = None if model is None else Path(model)
    return ThemeFinder(method, path, Wishes(**wishes), _runtime(device))


def find_themes(melodies: Iterable[Melody], *arguments: Any, **options: Any) -> Iterator[Melody]:
    """The melodies with their themes. The other arguments are those of `theme_finder`."""
    return _in_batches(theme_finder(*arguments, **options), melodies)


def trainer(recipe: Recipe) -> "Trainer":
    need_torch("training")
    from transphrase.learning.training import Trainer

    return Trainer(recipe)


def train(
    melodies: Iterable[Melody],
    out: PathLike,
    validation: Iterable[Melody] | None = None,
    **recipe: Any,
) -> list[dict[str, Any]]:
    """Write a model, and give each epoch's metrics. `recipe` holds the fields of `Recipe`."""
    held_out = None if validation is None else list(validation)
    return list(trainer(Recipe(**recipe)).run(list(melodies), Path(out), held_out))


def need_torch(purpose: str) -> None:
    if not all(map(find_spec, ("torch", "torchcrf", "onnx"))):
        raise UsageError(f"{purpose} needs the train extra; in the checkout, pip install '.[train]'")


def _runtime(device: str) -> Callable[[Model], Trained]:
    if device == "cpu":
        return on_cpu
    need_torch(f"--device {device}")
    from transphrase.learning.architectures import check_device, in_torch

    check_device(device)
    return lambda model: in_torch(model, device).trained()


def _in_batches(
    step: Callable[[Sequence[Melody]], list[Melody]], melodies: Iterable[Melody]
) -> Iterator[Melody]:
    batch, notes = [], 0
    for melody in melodies:
        batch.append(melody)
        notes += len(melody)
        if notes >= BATCH_NOTES:
            yield from step(batch)
            batch, notes = [], 0
    yield from step(batch)
