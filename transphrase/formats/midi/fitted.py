"""The reader's few learned weights, which `python -m scripts.fit_midi` fits."""

from functools import cache

from transphrase.models import Arrays, bundled, load_model

PATH = bundled("midi-reader")


@cache
def weights() -> Arrays:
    return load_model(PATH).arrays
