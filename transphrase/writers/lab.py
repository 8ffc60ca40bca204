"""Start, end and label in seconds, for mir_eval and Audacity."""

import numpy as np

from transphrase.melody import Melody
from transphrase.metre import seconds_at
from transphrase.text import printable
from transphrase.writers.options import Files, WriteOptions, labelled_phrases, ranked_spans


def write(melody: Melody, options: WriteOptions) -> Files:
    """A phrase lasts until the next one starts, so that the phrases leave no gaps."""
    starts, stops = seconds_at(melody, melody.onset), seconds_at(melody, melody.offset)
    if options.per == "theme":
        ranked = enumerate(ranked_spans(melody), 1)
        rows = sorted((span, f"theme {rank}") for rank, spans in ranked for span in spans)
    else:
        phrases = enumerate(labelled_phrases(melody), 1)
        rows = [(span, label or f"phrase {number}") for number, (span, label) in phrases]
        stops = np.append(starts[1:], stops[-1])
    shift = max(-starts[0], 0)
    lines = (
        f"{starts[start] + shift:.6f}\t{stops[stop - 1] + shift:.6f}\t{printable(label)}\n"
        for (start, stop), label in rows
    )
    return {".themes.lab" if options.per == "theme" else ".lab": "".join(lines).encode()}
