"""Every theme finder: on one song, a corpus, ten times that, and a song of ten times the length."""

from dataclasses import replace

from scripts.bench.harness import Bench
from scripts.bench.inputs import corpora, loading, stored, three_sizes
from transphrase.learning.conditions import medley
from transphrase.melody import Phrases
from transphrase.themes import DEFAULT, METHODS


def run(bench: Bench) -> None:
    if not bench.archives:
        return
    songs = corpora(bench.archives).part("pop909")
    sizes = three_sizes(bench, "80 pop songs", songs[:80])
    joined = medley([replace(song, phrases=Phrases([len(song) - 1])) for song in songs[:10]])
    long = stored(bench, "ten songs as one", [replace(joined, phrases=None)])
    for method in METHODS:
        name = f"`{method}`"
        timed = [
            bench.command(name, i.title, i.notes, f"themes --method {method} < {i.path}")
            for i in sizes
        ]
        for input in (sizes[1], long):
            setup = f"{loading(input)}\nstep = t.theme_finder({method!r})"
            bench.python(name, input.title, input.notes, setup, "step(melodies)")
        if method == DEFAULT:
            rate = sizes[-1].melodies / timed[-1].seconds
            bench.findings.append(
                f"The default handles {rate:.0f} POP909 melodies a second, phrases included."
            )
    annotated = {
        melody.id[-3:]: melody for melody in corpora(bench.archives).part("theme-annotations")
    }
    for song in ("065", "422"):
        input = stored(bench, f"song {song}", [annotated[song]])
        setup = f"{loading(input)}\nstep = t.theme_finder('cosiatec')"
        bench.python("`cosiatec`", input.title, input.notes, setup, "step(melodies)")
