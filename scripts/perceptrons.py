"""scikit-learn's small networks, as the arrays that `runtime.perceptron` runs."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transphrase.models import Arrays


def fitted_arrays(name: str, networks: Sequence[Any], rows: NDArray[Any], truth: NDArray[Any]) -> Arrays:
    """Fit each network on standardised rows, and join them into one that gives their mean."""
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 0.05
    with warnings.catch_warnings(action="ignore"):  # They are stopped early on purpose.
        for network in networks:
            network.fit(((rows - centre) / spread).astype(np.float32), truth)
    first = np.hstack([network.coefs_[0] for network in networks]) / spread[:, None]
    arrays = {
        "0": first,
        "0.bias": np.concatenate([network.intercepts_[0] for network in networks]) - centre @ first,
        "1": np.vstack([network.coefs_[1] for network in networks]) / len(networks),
        "1.bias": np.mean([network.intercepts_[1] for network in networks], axis=0),
    }
    return {f"{name}.{key}": array.astype(np.float32) for key, array in arrays.items()}
