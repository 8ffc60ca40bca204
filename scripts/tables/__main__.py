"""python -m scripts.tables [--data ARCHIVES] [GROUP...]"""

import argparse
from importlib import import_module
from pathlib import Path

from scripts.corpora import Corpora, MissingArchiveError

GROUPS = ("segmenters", "cadence", "themes")
TRAINED_FIRST = ("experiments", "cadence_trials")
"""Groups that need models which are not bundled."""


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the models, and write the docs' tables.")
    parser.add_argument("groups", nargs="*", default=GROUPS, help=", ".join(GROUPS + TRAINED_FIRST))
    parser.add_argument("--data", type=Path, help="the folder of corpus archives")
    arguments = parser.parse_args()
    corpora = Corpora(arguments.data)
    for group in arguments.groups:
        try:
            import_module(f"scripts.tables.{group}").run(corpora)
        except MissingArchiveError as error:
            print(f"\nThe rest of {group} is left as it is: {error}")


if __name__ == "__main__":
    main()
