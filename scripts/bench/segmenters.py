"""Every other segmenter, and LBDM beside the `amads` package."""

from scripts.bench.harness import Bench
from scripts.bench.inputs import essen, loading, three_sizes
from transphrase.phrases import DEFAULT, METHODS

AMADS = """
from amads.core.basics import Score
from amads.melody.boundary import boundary
columns = [(m.pitch.tolist(), m.duration.tolist(), m.onset.tolist()) for m in melodies]
"""
AMADS_RUN = "for p, d, o in columns: boundary(Score.from_melody(p, d, onsets=o))"


def run(bench: Bench) -> None:
    sizes = three_sizes(bench, "a tenth of Essen", essen(bench)[::10])
    corpus, rates = sizes[-1], {}
    for method in [name for name in METHODS if name != DEFAULT]:
        for input in sizes:
            bench.command(
                f"`{method}`", input.title, input.notes, f"segment --method {method} < {input.path}"
            )
        setup = f"{loading(corpus)}\nstep = t.segmenter({method!r})"
        rates[method] = bench.python(
            f"`{method}`", corpus.title, corpus.notes, setup, "step(melodies)"
        )
    peer = bench.python(
        "`amads` LBDM", corpus.title, corpus.notes, loading(corpus) + AMADS, AMADS_RUN
    )
    bench.findings.append(
        f"`lbdm` runs at {peer.seconds / rates['lbdm'].seconds:.1f} times the rate of `amads`."
    )
