from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from transphrase import records
from transphrase.errors import UsageError
from transphrase.families import split

from .options import Inputs, Reading, Seed, bundled
from .pipe import Tally, output


@bundled
def command(
    inputs: Inputs,
    reading: Reading,
    train: Annotated[
        Path | None, Option(metavar="FILE", help="Write the training set here.")
    ] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="Write the test set here.")] = None,
    test_share: Annotated[float, Option(help="The share of the melodies to test on.")] = 0.1,
    folds: Annotated[
        int | None, Option(min=2, help="Number this many folds from 0; fold 0 is the test set.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Make a training and a test set, or folds, that keep a tune's variants together.

    Each record's meta gets its family, its split and, with --folds, its fold. Records go to
    standard output unless their set has a file.
    """
    if train and test and train.resolve() == test.resolve():
        raise UsageError("--train and --test name one file; give two")
    tally = Tally("split", inputs.strict)
    melodies = split(tally.melodies(inputs, reading, (train, test)), test_share, folds, seed)
    with ExitStack() as stack:
        files = {
            "train": stack.enter_context(output(train)),
            "test": stack.enter_context(output(test)),
        }
        for melody in melodies:
            files[melody.meta["split"]].write(records.dumps(melody))
    tally.finish()
