from transphrase.evaluation.kappa import kappa

from .console import report
from .options import Paths, Seed, Strict, TaskName
from .pipe import Tally

COLUMNS = ("id", "melodies", "items", "kappa", "kappa_interval", "fleiss", "krippendorff")


def command(
    paths: Paths = None, task: TaskName = None, seed: Seed = 0, strict: Strict = False
) -> None:
    """Measure agreement between annotators: one JSON line for each melody, then one for all."""
    tally = Tally("kappa", strict)
    report(kappa(tally.files(paths or ["-"]), task, seed), COLUMNS)
    tally.finish()
