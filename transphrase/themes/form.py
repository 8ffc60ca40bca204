"""Form letters for phrases, such as A A' B A."""

from collections.abc import Sequence

import numpy as np

from transphrase.melody import form_letter
from transphrase.themes.matching import Matches

IDENTICAL = 0.97
_LEAST_OVERLAP = 0.6
_MOST_PRIMES = 3


def form_letters(
    ends: Sequence[int], blocks: Sequence[Matches], least_similarity: float
) -> list[str]:
    """A phrase takes the label of the earlier one it is most like, with a prime if it differs."""
    edges = np.array([-1, *ends]) + 1
    labels: list[str] = []
    variants: dict[str, int] = {}
    for similarity, start, stop, _ in blocks:
        own = np.arange(len(labels), len(labels) + len(start))[:, None]
        other = (edges.searchsorted((start + stop - 1) // 2, "right") - 1).clip(0, len(ends) - 1)
        low, high = edges[other], edges[other + 1]
        overlap = (np.minimum(stop, high) - np.maximum(start, low)) / (
            np.maximum(stop, high) - np.minimum(start, low)
        )
        likeness = similarity * (
            (other < own) & (overlap >= _LEAST_OVERLAP) & (similarity >= least_similarity)
        )
        likeness *= 0.5 + overlap / 2
        for row, targets in zip(likeness, other, strict=True):
            if not row.any():
                letter = _letter(len(variants))
                variants[letter] = 0
                labels.append(letter)
            elif row.max() >= IDENTICAL:
                labels.append(labels[targets[row.argmax()]])
            else:
                letter = form_letter(labels[targets[row.argmax()]])
                variants[letter] = count = variants[letter] + 1
                labels.append(letter + ("'" * count if count <= _MOST_PRIMES else f"'{count}"))
    return labels


def _letter(number: int) -> str:
    """
    >>> [_letter(number) for number in (0, 25, 26)]
    ['A', 'Z', 'AA']
    """
    return (_letter(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
