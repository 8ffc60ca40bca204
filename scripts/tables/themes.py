"""The theme paper's table, POP909's structure labels, JKUPDD, and the makam experts."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import orjson

import transphrase
from scripts.corpora import Corpora
from scripts.data import BUILD
from scripts.doc_tables import markdown, publish
from scripts.pop909 import from_midi
from scripts.tables.cells import comparison, p_values
from transphrase.melody import Melody, Theme, Themes
from transphrase.models import bundled

PUBLISHED = {
    "cl": ("CL", 0.378),
    "Cl_wo_NoteDur": ("CL without duration changes", 0.220),
    "cl_wo_PthSft": ("CL without pitch shift", 0.336),
    "Cm": ("CM", 0.345),
    "Cosiatec": ("COSIATEC", 0.297),
}
"""By the name in the published files."""
PUBLISHED_AGREEMENT = (0.839, -0.088, 0.000, 0.400, 0.003, 0.100)
OURS: dict[str, dict[str, Any]] = {
    "`cl`": {"method": "cl"},
    "`cl` without duration changes": {"model": bundled("theme-encoder-no-duration")},
    "`cl` without pitch shift": {"model": bundled("theme-encoder-no-pitch")},
    "`cm`": {"method": "cm"},
    "`cosiatec`": {"method": "cosiatec"},
    "`refrain`, the default": {},
}
MEASURES = ("f1", "kappa", "coverage")


def command(*arguments: object) -> bytes:
    line = [sys.executable, "-m", "transphrase.tools", *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout


def published_file(song: Path, name: str) -> Path:
    """The files' names differ in letter case from song to song."""
    return next(path for path in song.iterdir() if path.stem[4:].lower() == name.lower())


def published_files(folder: Path, into: Path) -> dict[str, Path]:
    """Each annotator's and each published system's labels as records, made by `read --labels`."""
    into.mkdir(parents=True, exist_ok=True)
    files = {}
    for name in (*(f"Annotator_{number}" for number in range(3)), *PUBLISHED):
        files[name] = into / f"{name}.jsonl"
        files[name].write_bytes(
            b"".join(
                command(
                    "read",
                    song / f"{song.name}_Annotator_0.mid",
                    "--by",
                    name,
                    "--labels",
                    published_file(song, name),
                )
                for song in sorted(folder.iterdir())
            )
        )
    return files


def our_systems(gold: Sequence[Melody], top: int = 1) -> dict[str, list[Melody]]:
    songs = list({melody.id: melody for melody in gold}.values())
    found = {
        name: list(transphrase.find_themes(songs, top=top, **options))
        for name, options in OURS.items()
    }
    found["Marking every note"] = [replace(m, themes=Themes([Theme([(0, len(m))])])) for m in songs]
    return {
        name: [replace(m, themes=m.themes and replace(m.themes, by=name)) for m in own]
        for name, own in found.items()
    }


def between_annotators(gold: Sequence[Melody]) -> dict[str, float]:
    names = dict.fromkeys(melody.themes.by for melody in gold if melody.themes)
    own = [[m for m in gold if m.themes and m.themes.by == name] for name in names]
    rows = [transphrase.score(one, other, "themes")[0] for one, other in permutations(own, 2)]
    return {name: float(np.mean([row[name] for row in rows])) for name in MEASURES}


def cells(row: Mapping[str, Any]) -> list[str]:
    return [f"{row[name]:.3f}" for name in MEASURES]


def run(corpora: Corpora) -> None:
    _six_songs(corpora)
    written, raw = corpora.part("pop909-structure", "test"), from_midi(corpora, "test")
    scores = [transphrase.score(gold, our_systems(gold), "themes") for gold in (written, raw)]
    rows = [
        (one["by"], *cells(one), "{:.3f} to {:.3f}".format(*one["kappa_interval"]), *cells(other))
        for one, other in zip(*scores, strict=True)
    ]
    rows.append(
        (
            "One reading against the other",
            *cells(between_annotators(written)),
            "",
            *cells(between_annotators(raw)),
        )
    )
    header = ("F1", "kappa", "coverage", "kappa, 95%", "From MIDI: F1", "kappa", "coverage")
    publish("results.md", "structure", markdown((f"{len(written) // 2} test songs", *header), rows))
    pieces = corpora.part("jkupdd")
    mirex = [
        (
            row["by"],
            *(
                " / ".join(f"{v:.2f}" for v in row[name].values())
                for name in ("establishment", "occurrence")
            ),
        )
        for row in transphrase.score(pieces, our_systems(pieces, top=10), "themes")[:-1]
    ]
    publish(
        "results.md",
        "jkupdd",
        markdown(
            ("Ten themes at most", "Establishment P / R / F1", "Occurrence P / R / F1"), mirex
        ),
    )
    overall = transphrase.kappa(corpora.part("makam"), "phrases")[-1]
    experts = [
        *(
            (
                f"Cohen: {' and '.join(p['between'])}, {p['items']:,} notes",
                p["kappa"],
                p["interval"],
            )
            for p in overall["pairs"]
        ),
        *(
            (name.capitalize(), overall[name], overall[f"{name}_interval"])
            for name in ("fleiss", "krippendorff")
        ),
    ]
    table = [
        (name, f"{value:.3f}", "{:.3f} to {:.3f}".format(*bounds))
        for name, value, bounds in experts
    ]
    publish(
        "results.md",
        "makam",
        markdown((f"{overall['melodies']} shared pieces", "Agreement", "95%"), table),
    )


def _six_songs(corpora: Corpora) -> None:
    files = published_files(corpora.folder("theme-annotations"), BUILD / "themes")
    annotators = [files.pop(f"Annotator_{number}") for number in range(3)]
    gold = list(transphrase.read(*annotators))
    for number, (name, melodies) in enumerate(our_systems(gold).items()):
        files[name] = BUILD / "themes" / f"ours-{number}.jsonl"
        transphrase.write(melodies, files[name])
    options = [
        *(f"--gold={path}" for path in annotators),
        *(f"--pred={path}" for path in files.values()),
    ]
    rows = []
    for row in map(orjson.loads, command("score", *options).splitlines()):
        title, published = PUBLISHED.get(row["by"], (row["by"], None))
        test = comparison(row, "cl")
        name = f"{title}, the published files" if published else title
        rows.append(
            (
                name,
                f"{published:.3f}" if published else "",
                *cells(row),
                p_values(test) if test else "",
            )
        )
    rows.append(("One annotator against another", "", *cells(between_annotators(gold)), ""))
    header = (
        "System",
        "Published F1",
        "F1",
        "kappa",
        "coverage",
        "p against published CL: t, permutation",
    )
    publish("results.md", "six-songs", markdown(header, rows))
    songs = list(map(orjson.loads, command("kappa", *annotators).splitlines()))[:-1]
    agreement = [
        ("Published", *(f"{value:.3f}" for value in PUBLISHED_AGREEMENT)),
        ("`kappa`", *(f"{song['kappa']:.3f}" for song in songs)),
    ]
    publish(
        "results.md",
        "agreement",
        markdown(("Song", *(Path(song["id"]).parent.name for song in songs)), agreement),
    )
