"""Compare our readers with second ones: python -m scripts.check_readers --data ARCHIVES

Every difference is listed in build/reader-differences.txt. It takes about ten minutes.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from scripts import second_readers as second
from scripts.corpora import Corpora
from scripts.data import BUILD
from scripts.doc_tables import markdown, publish
from transphrase.corpora.essen import music21_corpus
from transphrase.errors import InputError
from transphrase.formats import format_by_suffix, read_bytes
from transphrase.formats.options import ReadOptions
from transphrase.melody import Melody

KINDS = (
    "Refused",
    "Second reader failed",
    "Same",
    "Onsets differ",
    "Pitches differ",
    "Other notes",
)
TUNEBOOKS = {"oneills1850": "O'Neill", "ryansMammoth": "Ryan", "airdsAirs": "Aird"}
PALESTRINA_STEP = 25
"""music21 needs a second for each of its 1,318 Palestrina files, so only some are compared."""
Case = tuple[Melody | InputError, Callable[[Melody], second.Line]]


def compare(ours: Melody | InputError, other: Callable[[Melody], second.Line]) -> tuple[str, str]:
    """The kind of difference, and where it first shows."""
    if isinstance(ours, InputError):
        return "Refused", ours.reason
    try:
        onset, pitch = np.array(other(ours)).T
    except Exception as error:
        return "Second reader failed", repr(error)[:80]
    size = min(len(pitch), len(ours))
    wrong = pitch[:size] != ours.pitch[:size]
    late = abs(np.diff(onset[:size]) - np.diff(ours.onset[:size])) > 0.02
    if len(pitch) != len(ours) or wrong.any():
        at = int(wrong.argmax()) if wrong.any() else size
        near = slice(max(at - 2, 0), at + 3)
        kind = "Pitches differ" if len(pitch) == len(ours) else "Other notes"
        return (
            kind,
            f"note {at}: {ours.pitch[near]} against {pitch[near]}",
        )
    if late.any():
        at = int(late.argmax())
        return (
            "Onsets differ",
            f"note {at}: {ours.inter_onset[at]:g} against {onset[at + 1] - onset[at]:g}",
        )
    return "Same", ""


def cases(paths: list[Path]) -> Iterator[Case]:
    for path in paths:
        pieces = list(
            read_bytes(path.read_bytes(), f"{path.parent.name}/{path.name}", ReadOptions())
        )
        format = format_by_suffix(path.name)
        if format == "abc":
            readers = (partial(second.abc_by_music21, tune) for tune in second.abc_tunes(path))
            yield from zip(pieces, readers, strict=True)
        else:
            reader = {"midi": second.by_mido, "mei": second.by_verovio}.get(
                format or "", second.by_music21
            )
            yield from ((piece, partial(reader, path)) for piece in pieces)


def collections(corpora: Corpora) -> dict[str, list[Path]]:
    root, tests = music21_corpus(), corpora.folder("format-tests")
    found = {
        f"ABC, {name}; music21": sorted((root / folder).glob("*.abc"))
        for folder, name in TUNEBOOKS.items()
    }
    kern = sorted(set(root.rglob("*.krn")) - set(root.glob("palestrina/*")))
    found["kern in music21; music21"] = (
        kern + sorted(root.glob("palestrina/*.krn"))[::PALESTRINA_STEP]
    )
    for format, name in (
        ("abc", "ABC test files; music21"),
        ("kern", "kern test files; music21"),
        ("musicxml", "MusicXML test files; music21"),
        ("mei", "MEI test files; verovio"),
        ("midi", "MIDI test files; mido"),
    ):
        found[name] = [
            path for path in sorted((tests / format).glob("*/*")) if path.suffix != ".txt"
        ]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    rows = []
    with (BUILD / "reader-differences.txt").open("w", encoding="utf-8", buffering=1) as log:
        for name, paths in collections(Corpora(parser.parse_args().data)).items():
            counts = Counter[str]()
            for ours, other in cases(paths):
                kind, detail = compare(ours, other)
                counts[kind] += 1
                if kind != "Same":
                    print(kind, ours.id or ours, detail, sep="\t", file=log)
            rows.append((name, counts.total(), *(counts[kind] for kind in KINDS)))
    publish(
        "formats.md", "readers", markdown(("Collection; second reader", "Pieces", *KINDS), rows)
    )


if __name__ == "__main__":
    main()
