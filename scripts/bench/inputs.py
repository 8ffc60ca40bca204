"""The benchmark's inputs, made once in its folder."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import transphrase
from scripts.bench.harness import Bench
from scripts.corpora import Corpora
from transphrase.melody import Melody


class Input(NamedTuple):
    title: str
    path: Path
    notes: int
    melodies: int


@cache
def corpora(archives: Path | None) -> Corpora:
    return Corpora(archives)


def stored(bench: Bench, title: str, melodies: Iterable[Melody], copies: int = 1) -> Input:
    own = list(melodies)
    path = bench.folder / f"{''.join(filter(str.isalnum, title))}.jsonl"
    renamed = (
        replace(m, id=f"{m.id} {copy}" if copy else m.id) for copy in range(copies) for m in own
    )
    transphrase.write(renamed, path)
    return Input(title, path, copies * sum(map(len, own)), copies * len(own))


def essen(bench: Bench) -> list[Melody]:
    return corpora(bench.archives).part("essen")


def three_sizes(bench: Bench, name: str, melodies: list[Melody]) -> list[Input]:
    """One melody, a corpus, and ten times that."""
    return [
        stored(bench, "one melody", melodies[:1]),
        stored(bench, name, melodies),
        stored(bench, f"{name}, ten times", melodies, 10),
    ]


def loading(input: Input) -> str:
    """The set-up for a Python case: `t` is the package and `melodies` the input."""
    return f"import transphrase as t\nmelodies = list(t.read({str(input.path)!r}))"
