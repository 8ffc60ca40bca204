from pathlib import Path
from typing import Annotated

from typer import Option

from transphrase.api import segmenter
from transphrase.phrases import DEFAULT, METHODS
from transphrase.phrases.method import STYLES

from .options import Batch, Device, Inputs, Reading, bundled
from .pipe import pipe


@bundled
def command(
    inputs: Inputs,
    reading: Reading,
    batch: Batch,
    method: Annotated[
        str | None, Option(help=f"One of: {', '.join(METHODS)}. Default: {DEFAULT}.")
    ] = None,
    model: Annotated[Path | None, Option(help="A model file written by train.")] = None,
    style: Annotated[
        str | None, Option(help=f"Phrase as in: {', '.join(STYLES)}. Default: inferred.")
    ] = None,
    granularity: Annotated[
        float, Option(min=-8, max=8, help="Finer phrases above 0, coarser below; try 2 or -2.")
    ] = 0.0,
    device: Device = "cpu",
) -> None:
    """Find each melody's phrases. Phrases in the input are replaced, unread."""
    step = segmenter(method, model, device=device, style=style, granularity=granularity)
    settings = (step.credit, style, granularity)
    pipe(
        "segment",
        inputs,
        reading,
        batch,
        step,
        settings=settings,
        replaced=("phrases",),
        uses=model,
        device=device,
    )
