"""The notation readers beside music21 and partitura, on one core and on the same files."""

import shutil
from pathlib import Path

import verovio

import transphrase
from scripts.bench.harness import Bench, Timing
from scripts.bench.inputs import corpora, essen
from transphrase.corpora.essen import music21_corpus

PATHS = "paths = open('paths.txt').read().splitlines()"
MUSIC21 = "import music21", "for path in paths: music21.converter.parse(path, forceSource=True)"
PARTITURA = (
    "import partitura, warnings\nwarnings.simplefilter('ignore')",
    "for path in paths: partitura.load_score(path)",
)


def _ours(bench: Bench, name: str, title: str, paths: list[Path]) -> Timing:
    listing = bench.folder / "paths.txt"
    listing.write_text("\n".join(map(str, paths)))
    notes = sum(map(len, transphrase.read(*paths)))
    bench.command(name, title, notes, f"transphrase read --files-from {listing}", cores=1)
    setup = f"import transphrase as t\n{PATHS}\nnext(t.read(paths[0]))"
    return bench.python(name, title, notes, setup, "for melody in t.read(*paths): pass", cores=1)


def _peer(bench: Bench, name: str, ours: Timing, code: tuple[str, str]) -> Timing:
    setup = f"{code[0]}\n{PATHS}"
    peer = bench.python(f"{ours.name}: {name}", ours.input, ours.notes, setup, code[1], cores=1)
    bench.findings.append(
        f"{ours.name}: {peer.seconds / ours.seconds:.0f} times the rate of {name}."
    )
    return peer


def _exported(bench: Bench, format: str, step: int) -> list[Path]:
    shutil.rmtree(bench.folder / format, ignore_errors=True)
    barred = [melody for melody in essen(bench)[::step] if melody.bars is not None]
    return transphrase.export(barred, format, bench.folder / format)


def run(bench: Bench) -> None:
    books = sorted(music21_corpus().glob("oneills1850/*.abc"))
    _ours(bench, "ABC", "O'Neill's tunebooks", books)
    _peer(bench, "music21", _ours(bench, "ABC", "three of them", books[:3]), MUSIC21)
    masses = sorted(music21_corpus().glob("palestrina/*.krn"))[::60]
    _peer(
        bench, "music21", _ours(bench, "kern scores", "Palestrina, melody notes", masses), MUSIC21
    )
    kern = _peer(
        bench,
        "music21",
        _ours(bench, "kern tunes", "Essen, a file each", _exported(bench, "kern", 20)),
        MUSIC21,
    )
    musicxml = _ours(bench, "MusicXML", "Essen, a file each", _exported(bench, "musicxml", 60))
    for name, code in (("music21", MUSIC21), ("partitura", PARTITURA)):
        _peer(bench, name, musicxml, code)
    _ours(bench, "CSV", "Essen, a file each", _exported(bench, "csv", 20))
    mei = _ours(bench, "MEI", "Essen, a file each", _as_mei(bench.folder / "musicxml"))
    for name, code in (("music21", MUSIC21), ("partitura", PARTITURA)):
        _peer(bench, name, mei, code)
    if bench.archives:
        songs = sorted(corpora(bench.archives).folder("esac").glob("*.txt"))
        esac = _ours(bench, "EsAC", "Essen, a file each", songs)
        ratio = esac.notes_per_second / kern.notes_per_second
        bench.findings.append(f"EsAC: {ratio:.0f} times the rate of music21 on kern tunes.")


def _as_mei(folder: Path) -> list[Path]:
    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    for path in sorted(folder.glob("*.musicxml")):
        toolkit.loadFile(str(path))
        path.with_suffix(".mei").write_text(toolkit.getMEI(), "utf-8")
    return sorted(folder.glob("*.mei"))
