"""Decoding of a linear-chain CRF, for a whole batch at each step."""

from collections.abc import Callable

import numpy as np

from transphrase.melody import Bools, Floats

Step = Callable[[Floats, Floats], Floats]


def decode(
    emissions: Floats, real: Bools, transitions: Floats, start: Floats, end: Floats
) -> tuple[Floats, Floats]:
    """Viterbi's tags (windows, notes) and the marginals (windows, notes, tags)."""
    weights = np.exp((emissions - emissions.max(axis=2, keepdims=True)).clip(-300), dtype=float)
    weights[:, 0] *= np.exp(start)
    weights[np.arange(len(real)), real.sum(axis=1) - 1] *= np.exp(end)
    # Notes, then tags, then windows: each step is then a few operations on long rows.
    weights, inside = np.ascontiguousarray(weights.transpose(1, 2, 0)), real.T[:, None]
    moves = np.exp(transitions, dtype=float)[:, :, None]
    best = _through(weights, inside, moves, lambda state, step: (state[:, None] * step).max(0))
    total = _through(weights, inside, moves, lambda state, step: (state[:, None] * step).sum(0))
    return best.argmax(axis=1).T, (total / total.sum(axis=1, keepdims=True)).transpose(2, 0, 1)


def _through(weights: Floats, inside: Bools, moves: Floats, step: Step) -> Floats:
    """The weight of the paths through each tag of each note: their best or their sum, by `step`."""
    ahead, behind = np.ones_like(weights), np.ones_like(weights)
    back = moves.transpose(1, 0, 2)
    for note in range(1, len(weights)):
        state = step(ahead[note - 1] * weights[note - 1], moves)
        np.divide(state, state.max(0), out=ahead[note])
        state = step(behind[-note] * weights[-note], back)
        np.divide(state, state.max(0), out=behind[-note - 1], where=inside[-note])
    return ahead * weights * behind
