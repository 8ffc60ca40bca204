"""Fit the MIDI reader's weights on training songs: python -m scripts.fit_midi --data ARCHIVES"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from scripts.corpora import Corpora
from scripts.perceptrons import committee
from scripts.pop909 import songs, written_downbeats
from transphrase.files import whole_file
from transphrase.formats.midi import container, fitted
from transphrase.formats.midi.bars import beat_features
from transphrase.formats.midi.choice import melodic_line, track_features
from transphrase.formats.midi.container import Track
from transphrase.melody import Bools, Floats
from transphrase.models import write_model


def _other_lines(piano: Track) -> list[Track]:
    """What other arrangements have as tracks of their own: a bass line and a chordal top line."""
    flipped = melodic_line(piano._replace(pitch=-piano.pitch))
    return [flipped._replace(pitch=-flipped.pitch), melodic_line(piano)]


def _sequenced(lead: Track, rng: np.random.Generator) -> list[Track]:
    """What sequenced accompaniments have and POP909 lacks: block and broken chords, a bass."""
    end, tracks = lead.onset[-1] + 1, []
    roots = np.array([0, 5, 7, 9, 2])[rng.integers(5, size=int(end) // 4 + 1)]
    for kind, low, high in (("block", 48, 68), ("broken", 48, 70), ("bass", 31, 46)):
        step = rng.choice((0.25, 0.5, 1) if kind == "broken" else (0.5, 1, 2, 4))
        onset = np.arange(0, end, step)
        root = roots[onset.astype(int) // 4] + rng.integers(low, high)
        if kind == "block":
            onset, pitch = onset.repeat(3), (root[:, None] + (0, 4, 7)).ravel()
        else:
            figure = (0, 7, 4, 7) if kind == "broken" else (0, rng.choice((0, 7)))
            pitch = root + np.resize(figure, len(root))
        tracks.append(Track(kind, 0, False, onset, np.full(len(onset), 0.9 * step), pitch))
    return tracks


def _beat_rows(
    notes: Track, lead: Track, offset: float, downbeats: Floats, size: int
) -> tuple[str, Floats, Bools]:
    """The rows of the beats in bars of `size` beats that start on `downbeats`."""
    features, kind = beat_features(notes, lead, offset)
    beats, firsts = np.arange(len(features)), np.rint(downbeats - offset) + 1
    known = np.isin(beats, firsts[:, None] + np.arange(size))
    return kind, features[known], np.isin(beats[known], firsts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    corpora = Corpora(parser.parse_args().data)
    margins, beat_rows, rng = [], [], np.random.default_rng(0)
    for path, downbeat_seconds, written in songs(corpora, "train"):
        if int(path.stem) % 9 >= 7:  # Kept back, to choose the reader's constants on.
            continue
        song = container.load(path.read_bytes())
        named = {track.name: track for track in song.tracks}
        rivals = [
            named["PIANO"],
            *_other_lines(named["PIANO"]),
            *filter(None, [named.get("BRIDGE")]),
        ]
        features = track_features([named["MELODY"], *rivals, *_sequenced(named["MELODY"], rng)])
        margins.append(features[0] - features[1:])
        quarters, seconds = song.clock(1e5)
        downbeats = np.interp(downbeat_seconds, seconds, quarters)
        offset, lead, size = downbeats[0] % 1, melodic_line(named["MELODY"]), 3
        if round(np.median(np.diff(downbeats))) == 4:
            downbeats, size = written_downbeats(lead.pitch, lead.onset, written), 4
        else:  # Bars of six are two of three.
            downbeats = np.concatenate((downbeats, downbeats + 3))
        for notes in (container.joined(song.tracks), lead):
            beat_rows.append(_beat_rows(notes, lead, offset, downbeats, size))
    for melody in corpora.part("europe", "train"):
        if melody.bars is not None and melody.meters and melody.meters[0][1:] in ((3, 4), (4, 4)):
            notes = Track("", 0, False, melody.onset, melody.duration, melody.pitch)
            if len(melody) > 60:
                features = track_features([notes, *_sequenced(notes, rng)])
                margins.append(features[0] - features[1:])
            beat_rows.append(
                _beat_rows(
                    notes, notes, melody.bars[0] % 1, melody.bars, melody.meters[0].numerator
                )
            )
    wins = np.concatenate(margins)
    ranker = LogisticRegression(C=0.5, fit_intercept=False, max_iter=500)
    ranker.fit(np.vstack((wins, -wins)), np.arange(2 * len(wins)) < len(wins))
    arrays = {"melody": ranker.coef_[0]}
    for name in ("ensemble", "solo"):
        parts = [part for kind, *part in beat_rows if kind == name]
        rows, truth = map(np.concatenate, zip(*parts, strict=True))
        centre, spread = rows.mean(axis=0), rows.std(axis=0) + 0.05
        network = MLPClassifier((32,), alpha=0.3, batch_size=512, max_iter=12, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # It is stopped early on purpose.
            network.fit((rows - centre) / spread, truth)
        layers = [a for pair in zip(network.coefs_, network.intercepts_, strict=True) for a in pair]
        arrays |= committee(name, [layers], centre, spread)
    with whole_file(fitted.PATH) as file:
        write_model(file, {"arch": "midi-reader", "data": corpora.credits()}, arrays)


if __name__ == "__main__":
    main()
