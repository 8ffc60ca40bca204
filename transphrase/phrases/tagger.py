"""TransPhrase, BiLSTM-CRF and CNN-CRF at run time: five tokens a note in, CRF tags out.

With two tags, tag 1 ends a phrase. With more, a note's tag is its place in its phrase.
"""

from collections.abc import Sequence

import numpy as np

from transphrase.melody import Floats, Melody
from transphrase.models import Arrays
from transphrase.models.runtime import Trained
from transphrase.phrases import crf
from transphrase.phrases.method import Boundaries, Taste
from transphrase.phrases.tokens import METER_KINDS, Vocabulary, following, log_bin, meter_kind
from transphrase.phrases.windows import Notes, per_note

WINDOW_NOTES = 304
VOCABULARY = Vocabulary(
    {
        "bar": (0, 63),
        "position": (0, 16 * 12),
        "pitch": (0, 127),
        "duration": (-20, 22),
        "meter": (0, METER_KINDS - 1),
    }
)


def inputs(notes: Notes) -> Arrays:
    """A melody with no bars is counted in fours from its first note, so that rests still show."""
    barred = notes.bar_length > 0
    count, place = np.divmod(notes.onset - notes.onset[:, :1] + 1 / 24, 4)
    values = {
        "bar": np.where(barred, notes.bar - np.maximum(notes.bar[:, :1], 0) + 1, count + 1),
        "position": np.rint(np.where(barred, notes.position, place - 1 / 24) * 12),
        "pitch": notes.pitch,
        "duration": log_bin(notes.duration, 5),
        "meter": meter_kind(notes) * barred,
    }
    return {"tokens": VOCABULARY.encode(values, notes.real), "real": notes.real}


def find(melodies: Sequence[Melody], trained: Trained, taste: Taste) -> list[Boundaries]:
    moves = [trained.array(f"crf.{name}transitions") for name in ("", "start_", "end_")]

    def compute(notes: Notes) -> Floats:
        tags, marginals = crf.decode(trained.run(inputs(notes)), notes.real, *moves)
        if marginals.shape[2] == 2:
            return np.dstack((tags == 1, marginals[:, :, 1]))
        return np.dstack((following(tags == 0), following(marginals[:, :, 0])))

    results = per_note(melodies, compute, WINDOW_NOTES, 2 * trained.batch_notes)
    return [Boundaries(result[:, 0] > 0, result[:, 1]) for result in results]
