"""The Python interface: one function for whatever a command does."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transphrase import records
from transphrase.errors import InputError, TransphraseError, UsageError
from transphrase.files import whole_file
from transphrase.formats.options import ReadOptions
from transphrase.melody import Melody, in_lots
from transphrase.models import Model, bundled, load_model
from transphrase.models.runtime import Trained, on_cpu
from transphrase.phrases import Segmenter
from transphrase.phrases.method import Taste
from transphrase.recipe import Recipe
from transphrase.stream.pool import process_map
from transphrase.stream.sources import Sources
from transphrase.stream.work import Work
from transphrase.stream.workers import outcomes
from transphrase.themes import ThemeFinder
from transphrase.themes.method import Wishes

if TYPE_CHECKING:
    from transphrase.learning.training import Trainer

PathLike = str | os.PathLike[str]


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


def label(
    melodies: Iterable[Melody],
    labels: PathLike,
    by: str | None = None,
    theme_track: str | None = None,
) -> Iterator[Melody]:
    """The melodies with labels from a table or a MIDI file: one record for each annotator."""
    from transphrase.formats.labels import Labels

    labelled = Labels(Path(labels), by, theme_track)
    return (record for melody in melodies for record in labelled(melody))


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


def export(melodies: Iterable[Melody], to: str, out: PathLike, **options: Any) -> list[Path]:
    """Write files into `out` and give their paths. `options` are `per` and `melody_only`."""
    from transphrase.writers import Folder, WriteOptions, exporter

    step, folder = exporter(to, WriteOptions(**options)), Folder(Path(out))
    return [path for melody in melodies for path in folder.store(step([melody])[0])]


def show(
    melodies: Iterable[Melody],
    out: PathLike,
    gold: Iterable[Melody] = (),
    *,
    attention: bool = False,
    model: PathLike | None = None,
    jobs: int = 1,
) -> None:
    """Write a picture or a page, as the ending of `out` says."""
    from transphrase.views.sheet import sheets

    kind = Path(out).suffix.lower()[1:]
    kinds = ("png", "svg", "pdf", *(() if attention else ("html",)))
    if kind not in kinds:
        raise UsageError(f"the output file must end in {', '.join(kinds)}; give one with --out")
    if attention:
        need_torch("--attention")
    with whole_file(Path(out)) as file:
        if not (shown := list(sheets(melodies, gold))):
            raise TransphraseError("there is no melody to show; check the input and any --id")
        if attention:
            file.write(_heat_maps([sheet.melody for sheet in shown], model, kind))
        elif kind == "html":
            from transphrase.views import page

            page.check_count(len(shown))
            file.write(page.page(process_map(page.entry, shown, jobs)))
        else:
            from transphrase.views.picture import picture

            file.write(picture(shown, kind))


def _heat_maps(melodies: Sequence[Melody], model: PathLike | None, kind: str) -> bytes:
    from transphrase.learning.attention import Attention
    from transphrase.views.heatmap import heat_maps

    attention = Attention(load_model(Path(model) if model else bundled("transphrase")))
    bare = [melody for melody in melodies if not melody.phrases]
    found = segment(bare, None if model else "transphrase", model) if bare else iter(())
    maps = [
        (
            melody if melody.phrases else next(found),
            {f"{name.capitalize()} head": heads[0] for name, heads in attention(melody).items()},
        )
        for melody in melodies
    ]
    return heat_maps(maps, kind)


def need_torch(purpose: str) -> None:
    if not all(map(find_spec, ("torch", "torchcrf", "onnx"))):
        raise UsageError(
            f"{purpose} needs the train extra; in the checkout, pip install '.[train]'"
        )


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
    return (done for lot in in_lots(melodies) for done in step(lot))
