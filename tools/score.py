from typing import Annotated

from typer import Option

from transphrase.errors import UsageError
from transphrase.evaluation.scoring import score

from .console import report
from .options import Seed, Strict, TaskName
from .pipe import Tally

COLUMNS = (
    *("by", "id", "melodies", "precision", "recall", "f1", "f1_interval", "interior.f1"),
    *("kappa", "coverage", "comparisons.against", "comparisons.permutation_p"),
)


def command(
    gold: Annotated[list[str], Option(metavar="PATH", help="The reference labels. Repeatable.")],
    pred: Annotated[
        list[str], Option(metavar="PATH", help="A system's labels, or - . Repeat it to compare.")
    ],
    task: TaskName = None,
    tolerance: Annotated[
        int, Option(min=0, metavar="NOTES", help="Let a boundary be this many notes off.")
    ] = 0,
    per_melody: Annotated[
        bool, Option("--per-melody", help="Print a row for each melody before the totals.")
    ] = False,
    seed: Seed = 0,
    strict: Strict = False,
) -> None:
    """Score predicted phrases or themes against gold labels: one JSON line for each system."""
    if [*gold, *pred].count("-") > 1:
        raise UsageError("only one of --gold and --pred can be standard input")
    tally = Tally("score", strict)
    truth = tally.files(gold)
    tally.finish()  # A bad gold record must not make the test set smaller.
    report(score(truth, tally.files(pred), task, tolerance, per_melody, seed), COLUMNS)
    tally.finish()
