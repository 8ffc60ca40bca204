"""Intervals and paired tests. The melody is the unit that is resampled, and NaN means undefined."""

from typing import Any

import numpy as np

from transphrase.melody import Floats

RESAMPLES = 2000
PERMUTATIONS = 10_000
_EXACT_UP_TO = 13
_CELLS_AT_ONCE = 2**21


def resampled_sums(counts: Floats, seed: int) -> Floats:
    """For (melodies, values), the values' sums over each bootstrap sample of the melodies."""
    rng, size = np.random.default_rng(seed), len(counts)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    return np.array([weights @ counts for weights in draws])


def interval(samples: Floats) -> list[float] | None:
    """The central 95% of the samples that are defined."""
    samples = samples[~np.isnan(samples)]
    bounds: list[float] | None = (
        np.percentile(samples, (2.5, 97.5)).tolist() if len(samples) else None
    )
    return bounds


def mean_interval(values: Floats, seed: int) -> list[float] | None:
    values = values[~np.isnan(values)]
    return interval(resampled_sums(values, seed) / len(values)) if len(values) > 1 else None


def paired(values: Floats, others: Floats, seed: int) -> dict[str, Any]:
    """The mean of `values - others`, its interval, and two two-sided tests of its being zero."""
    differences = (values - others)[~np.isnan(values - others)]
    return {
        "difference": float(differences.mean()) if len(differences) else None,
        "interval": mean_interval(differences, seed),
        "t_test_p": _t_test(differences),
        "permutation_p": _permutation_test(differences, seed) if len(differences) else None,
    }


def _t_test(differences: Floats) -> float | None:
    from scipy.special import stdtr

    size = len(differences)
    if size < 2 or not (deviation := differences.std(ddof=1)) > 1e-12:
        return None
    return float(2 * stdtr(size - 1, -abs(differences.mean()) * np.sqrt(size) / deviation))


def _permutation_test(differences: Floats, seed: int) -> float:
    """Flip signs: in every way for a few melodies, else at random, counting the sample itself."""
    size, observed = len(differences), abs(differences.sum()) - 1e-12
    if size <= _EXACT_UP_TO:
        flips = np.arange(2**size)[:, None] >> np.arange(size) & 1
        return float((abs((2 * flips - 1) @ differences) >= observed).mean())
    rng, as_large = np.random.default_rng(seed), 0
    rows = max(_CELLS_AT_ONCE // size, 1)
    for done in range(0, PERMUTATIONS, rows):
        flips = rng.integers(2, size=(min(rows, PERMUTATIONS - done), size), dtype=np.int8)
        as_large += int((abs((2 * flips - 1) @ differences) >= observed).sum())
    return (as_large + 1) / (PERMUTATIONS + 1)
