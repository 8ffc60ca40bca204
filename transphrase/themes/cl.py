"""The paper's method: embed two-bar fragments, cluster them, and take the largest cluster."""

from collections.abc import Sequence

import numpy as np

from transphrase.cores import thread_map
from transphrase.melody import TIME_EPSILON, Floats, Melody, Span, Theme
from transphrase.metre import bar_places
from transphrase.models import Arrays
from transphrase.models.runtime import Trained
from transphrase.phrases.tokens import Vocabulary, log_bin
from transphrase.phrases.windows import EARLY_QUARTERS, Notes, NoteTable, Window, batches
from transphrase.themes.method import Finder, Wishes

MOST_NOTES = 128
"""A fragment with more notes is judged by this many."""
VOCABULARY = Vocabulary({"pitch": (0, 127), "duration": (-16, 16), "rest": (-8, 6)})


def fragments(melody: Melody) -> list[Span]:
    """Pairs of bars, each from the next bar with a note in its first half.

    So the count starts afresh after an interlude, and a pickup does not put it a bar out. Without
    bars, a bar is four quarter notes.
    """
    bar, time = np.divmod(melody.onset - melody.onset[0], 4)
    bar, time, length = bar_places(melody, EARLY_QUARTERS) or (bar, time, 4)
    spans, reached = [], -np.inf
    for first in np.unique(bar[time < length / 2 - EARLY_QUARTERS]).tolist():
        if first >= reached:
            reached = first + 2
            spans.append((int(bar.searchsorted(first)), int(bar.searchsorted(reached))))
    return spans or [(0, len(melody))]


def inputs(notes: Notes, by_time: bool) -> Arrays:
    """The rest after a fragment's last note lies outside the fragment, and is not shown.

    `by_time`, a note lasts until the next one, since repeats vary in how long notes are held.
    """
    inner = np.arange(notes.real.shape[1]) < notes.size - 1
    rest = (notes.inter_onset - notes.duration) * inner
    values = {
        "pitch": notes.pitch,
        "duration": log_bin(notes.duration + rest * by_time, 5),
        "rest": log_bin(rest * (not by_time), 2),
    }
    bars = np.where(
        notes.bar_length > 0,
        notes.bar - notes.bar[:, :1] + notes.position / np.maximum(notes.bar_length, TIME_EPSILON),
        (notes.onset - notes.onset[:, :1]) / 4,
    )
    tokens = VOCABULARY.encode(values, notes.real)
    return {"tokens": tokens, "bars": bars.astype(np.float32), "real": notes.real}


def embed(
    melodies: Sequence[Melody], spans: Sequence[Sequence[Span]], trained: Trained
) -> list[Floats]:
    """For each melody, a unit vector for each of its spans."""
    table, by_time = NoteTable(melodies), trained.config["by_time"]
    windows = [
        [Window(at, a, min(b, a + MOST_NOTES)) for a, b in own] for at, own in enumerate(spans)
    ]
    groups = list(batches([w for own in windows for w in own], lambda n: trained.batch_notes // n))
    results = thread_map(lambda group: trained.run(inputs(table.batch(group), by_time)), groups)
    vectors = {
        w: v
        for group, rows in zip(groups, results, strict=True)
        for w, v in zip(group, rows, strict=True)
    }
    return [np.array([vectors[window] for window in own], dtype=np.float64) for own in windows]


def clusters(spans: Sequence[Span], vectors: Floats, eps: float) -> list[Theme]:
    """Largest first, then earliest. Equal fragments are clustered as one, with their number."""
    from sklearn.cluster import DBSCAN

    # A tree, since the brute search starts threads that fight with the other workers.
    distinct, which, counts = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
    labels = DBSCAN(eps, min_samples=2, algorithm="ball_tree").fit_predict(
        distinct, sample_weight=counts
    )[which]
    members = [np.flatnonzero(labels == label).tolist() for label in range(labels.max() + 1)]
    members.sort(key=lambda indices: (-len(indices), indices[0]))
    return [Theme([spans[index] for index in indices]) for indices in members]


def finder(wishes: Wishes, trained: Trained) -> Finder:
    import sklearn.cluster  # noqa: F401  Once, before any worker is started.

    eps = wishes.eps or trained.config["eps"]

    def find(melodies: Sequence[Melody]) -> list[tuple[Melody, list[Theme]]]:
        spans = [fragments(melody) for melody in melodies]
        embedded = zip(melodies, spans, embed(melodies, spans, trained), strict=True)
        return [
            (melody, clusters(own, vectors, eps)[: wishes.top]) for melody, own, vectors in embedded
        ]

    return find
