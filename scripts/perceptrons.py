"""Networks of one hidden layer, as the arrays that `runtime.perceptron` runs."""

from collections.abc import Sequence

import numpy as np

from transphrase.melody import Floats
from transphrase.models import Arrays


def committee(
    name: str, networks: Sequence[Sequence[Floats]], centre: Floats, spread: Floats
) -> Arrays:
    """One network that gives the mean of several, each fitted on standardised rows.

    A network is its first weights and bias, then its second.
    """
    first, bias, second, last = zip(*networks, strict=True)
    weights = np.hstack(first) / spread[:, None]
    arrays = {
        "0": weights,
        "0.bias": np.concatenate(bias) - centre @ weights,
        "1": np.vstack(second) / len(networks),
        "1.bias": np.mean(last, axis=0),
    }
    return {f"{name}.{key}": array.astype(np.float32) for key, array in arrays.items()}
