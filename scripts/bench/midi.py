"""MIDI to a finished melody beside mido's mere loading, and the nightly pipeline."""

import os
import random
import shutil
from pathlib import Path

import orjson

from scripts.bench.harness import Bench
from scripts.bench.inputs import corpora
from scripts.check_midi import disguised

PILE = int(os.environ.get("BENCH_FILES", "20000"))
BAD_EVERY = 50
PIPELINE = (
    "transphrase read pile --rejects rejects.jsonl --max-failures 3% 2>/dev/null"
    " | segment | themes --out night.jsonl"
)


def run(bench: Bench) -> None:
    if not bench.archives:
        return
    folder = corpora(bench.archives).folder("pop909")
    songs = sorted(folder.glob("*/*.mid"))
    notes = sum(map(len, corpora(bench.archives).part("pop909")))
    setup = f"import glob, mido, transphrase as t\npaths = glob.glob('{folder}/*/*.mid')"
    setup += "\nnext(t.read(paths[0]))"
    ours = bench.python("`read`", "POP909", notes, setup, "for melody in t.read(*paths): pass", 1)
    peer = bench.python(
        "mido, loading alone", "POP909", notes, setup, "for path in paths: mido.MidiFile(path)", 1
    )
    bench.command("`read`", "one song", 0, f"transphrase read {songs[0]}")
    bench.command("`read`", "POP909", notes, f"transphrase read {folder}")
    bench.findings.append(
        f"A finished melody takes 1/{peer.seconds / ours.seconds:.1f} of mido's time for loading."
    )
    rng = random.Random(0)
    nameless = [disguised(path, rng)[0] for path in songs]
    for count in (PILE // 10, PILE):
        bad = _pile(bench.folder / "pile", nameless, count)
        night = bench.command("`read | segment | themes`", f"{count:,} files, 2% bad", 0, PIPELINE)
        done, rejected = (
            _column(bench.folder / file, key)
            for file, key in (("night.jsonl", "id"), ("rejects.jsonl", "source"))
        )
        every = {f"pile/{path.name}" for path in (bench.folder / "pile").iterdir()}
        if sorted(done) != sorted(every - bad) or sorted(rejected) != sorted(bad):
            raise SystemExit("the pipeline lost or repeated a file")
    bench.findings.append(
        f"The pipeline handles {count / night.seconds:.0f} files a second. Every good file appears "
        "once and every bad one is in the rejects."
    )
    shutil.rmtree(bench.folder / "pile")


def _pile(folder: Path, songs: list[bytes], count: int) -> set[str]:
    """Write the files, and give the names of those that are empty or cut short."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    bad = set()
    for number in range(count):
        data = songs[number % len(songs)]
        if number % BAD_EVERY == 0:
            data = data[: len(data) * (number // BAD_EVERY % 4) // 4]
            bad.add(f"{folder.name}/{number:06}.mid")
        (folder / f"{number:06}.mid").write_bytes(data)
    return bad


def _column(path: Path, key: str) -> list[str]:
    with path.open("rb") as lines:
        return [orjson.loads(line)[key] for line in lines]
