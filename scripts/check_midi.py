"""Score the MIDI reader on POP909: python -m scripts.check_midi --data ARCHIVES [--split train]"""

import argparse
import random
from pathlib import Path

import mir_eval
import numpy as np
import symusic

from scripts.corpora import Corpora
from scripts.doc_tables import markdown, publish
from scripts.pop909 import songs, written_downbeats
from transphrase.formats import midi
from transphrase.formats.options import ReadOptions
from transphrase.melody import Floats, Melody
from transphrase.metre import seconds_at


def disguised(path: Path, rng: random.Random) -> tuple[bytes, int]:
    """The file with its tracks shuffled and nameless, and the number of the melody's track."""
    score = symusic.Score(path)
    tracks = [track.copy() for track in score.tracks if track.notes]
    rng.shuffle(tracks)
    number = [track.name for track in tracks].index("MELODY") + 1
    for track in tracks:
        track.name = ""
    score.tracks = tracks
    return score.dumps_midi(), number


def without_tempo(path: Path) -> bytes:
    """The same sound as if recorded with no click: the file's beats say nothing about the music."""
    score = symusic.Score(path, ttype="second")
    score.tempos, score.time_signatures = [], []
    return bytes(score.dumps_midi())


def read(data: bytes) -> Melody:
    (melody,) = midi.read(data, "song", ReadOptions())
    assert isinstance(melody, Melody)
    return melody


def downbeat_f(melody: Melody, reference: Floats) -> float:
    if melody.bars is None:
        return 0.0
    return float(mir_eval.beat.f_measure(reference, seconds_at(melody, melody.bars), 0.07))


def share_in_right_bar(melody: Melody, downbeats: Floats | None, written: Melody) -> float:
    """The share of notes whose bar, by the structure labels, starts on one of `downbeats`."""
    starts = written_downbeats(melody.pitch, melody.onset, written)
    if downbeats is None or not len(starts):
        return 0.0
    return float((abs(starts[:, None] - downbeats).min(axis=1) < 0.3).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    rng, rows = random.Random(0), []
    for path, reference, written in songs(Corpora(arguments.data), arguments.split):
        data, number = disguised(path, rng)
        melody, named = read(data), read(path.read_bytes())
        quarters, seconds = np.array(named.meta["seconds"]).T
        rows.append(
            (
                melody.meta["track"]["number"] == number,
                downbeat_f(melody, reference),
                downbeat_f(read(without_tempo(path)), reference),
                share_in_right_bar(named, melody.bars, written),
                share_in_right_bar(named, np.interp(reference, seconds, quarters), written),
            )
        )
    names = (
        "Melody track chosen, with names removed and tracks shuffled",
        "Downbeat F-measure against `beat_midi.txt`, within 70 ms",
        "The same with the tempo map and time signatures removed",
        "Melody notes in the bar that the structure labels give them: our bars",
        "The same for the bars of `beat_midi.txt` itself",
    )
    scores = [(name, f"{value:.3f}") for name, value in zip(names, np.mean(rows, 0), strict=True)]
    table = markdown((f"POP909, {len(rows)} {arguments.split} songs", "Score"), scores)
    if arguments.split == "test":
        publish("formats.md", "pop909", table)
    else:
        print(table)


if __name__ == "__main__":
    main()
