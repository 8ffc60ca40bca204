from pathlib import Path
from typing import Annotated

from typer import Option

from transphrase.api import theme_finder
from transphrase.themes import DEFAULT, METHODS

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
    top: Annotated[int, Option(min=1, help="The most themes to give for a melody.")] = 3,
    variation: Annotated[
        float | None,
        Option(min=0, max=0.6, help="How far an occurrence may differ: 0 is exact. Default: 0.35."),
    ] = None,
    eps: Annotated[
        float | None, Option(min=1e-9, help="For cl, DBSCAN's radius. Default: the model's.")
    ] = None,
    model: Annotated[Path | None, Option(help="For cl, a theme encoder written by train.")] = None,
    device: Device = "cpu",
) -> None:
    """Find each melody's themes. The default method uses the input's phrases, or finds them."""
    step = theme_finder(method, model, top=top, variation=variation, eps=eps, device=device)
    settings = (step.credit, step.segmenter and step.segmenter.credit, top, variation, eps)
    pipe(
        "themes",
        inputs,
        reading,
        batch,
        step,
        settings=settings,
        replaced=("themes",),
        uses=model,
        device=device,
    )
