from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from typer import Option

from transphrase.api import trainer
from transphrase.errors import UsageError
from transphrase.phrases import METHODS
from transphrase.recipe import Recipe
from transphrase.stream.sources import refuse_overlap

from .console import emit
from .options import Device, Inputs, Reading, Seed, bundled
from .pipe import Tally

ARCHITECTURES = [*(name for name, method in METHODS.items() if method.learned), "theme-encoder"]


@bundled
def command(
    inputs: Inputs,
    reading: Reading,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    arch: Annotated[
        str | None, Option(help=f"One of: {', '.join(ARCHITECTURES)}. Default: the first.")
    ] = None,
    start: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="Fine-tune this model file, or bundled model."),
    ] = None,
    folds: Annotated[
        int | None, Option(min=2, help="Cross-validate over this many folds, and keep the best.")
    ] = None,
    validation: Annotated[
        str | None, Option(metavar="PATH", help="Validate on these, not on a tenth of the input.")
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a setting of the architecture."),
    ] = None,
    teacher: Annotated[
        list[Path] | None, Option(metavar="MODEL", help="Distil this model too. Repeatable.")
    ] = None,
    preset: Annotated[
        Literal["paper"] | None, Option(help="The TransPhrase paper's schedule, which needs a GPU.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="The most epochs to train for.")] = None,
    rate: Annotated[float | None, Option(min=1e-12, help="The peak learning rate.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Melodies in each step.")] = None,
    patience: Annotated[
        int | None, Option(min=1, help="Stop after this many epochs without a gain.")
    ] = None,
    device: Device = "cpu",
    seed: Seed = 0,
) -> None:
    """Fit a segmenter or the theme encoder, printing one JSON line of metrics for each epoch.

    After a kill, the same command carries on from the last whole epoch.
    """
    settings = dict(map(_setting, setting or ()))
    schedule = (preset, epochs, rate, batch_size, patience)
    coach = trainer(
        Recipe(arch, start, settings, tuple(teacher or ()), folds, device, seed, *schedule)
    )
    for model in (start, *(teacher or ())):
        if model and model.exists():
            refuse_overlap(str(model), [out])
    tally = Tally("train", inputs.strict)
    melodies = list(tally.melodies(inputs, reading, [out]))
    held_out = None
    if validation:
        held_out = list(tally.melodies(Inputs([validation]), reading, [out]))
    for metrics in coach.run(melodies, out, held_out):
        emit(metrics)
    tally.finish()


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError("--set takes NAME=VALUE, such as elmo=false")
    try:
        return name.replace("-", "_"), orjson.loads(value.lower())
    except orjson.JSONDecodeError:
        return name.replace("-", "_"), value
