"""`segment` beside the eager-torch reference."""

import sys

from scripts.bench.harness import Bench
from scripts.bench.inputs import essen, loading, stored, three_sizes
from transphrase.learning.conditions import medley

REFERENCE_PASSES = 3
"""It then runs as long as the largest case, so that a slow spell weighs alike on both."""


def run(bench: Bench) -> None:
    one, corpus, tenfold = three_sizes(bench, "Essen", essen(bench))
    long = stored(bench, "one long melody", [medley(essen(bench)[:1950])])
    setup = (
        f"{loading(corpus)}\nfrom scripts.bench.reference import prepared\nrun = prepared(melodies)"
    )
    reference = bench.python(
        "Reference: eager torch, network only",
        f"{corpus.title}, {REFERENCE_PASSES} times",
        corpus.notes * REFERENCE_PASSES,
        setup,
        f"for _ in range({REFERENCE_PASSES}): run()",
    )
    torch = bench.command(
        '`python -c "import torch"`', "", 0, f"{sys.executable} -c 'import torch'"
    )
    for flags, inputs in (
        ("", (one, corpus, tenfold, long)),
        (" --method transphrase", (one, corpus, long)),
    ):
        name = f"`segment{flags}`"
        timed = {
            i: bench.command(name, i.title, i.notes, f"segment{flags} < {i.path}") for i in inputs
        }
        largest = inputs[-2]
        ratio = timed[largest].notes_per_second / reference.notes_per_second
        bench.findings.append(
            f"{name} on {largest.title}, start-up included, runs at "
            f"{ratio:.1f} times the reference. One tune takes "
            f"{timed[one].seconds / torch.seconds:.2f} of the time of importing torch."
        )
    for input in (one, corpus, tenfold):
        setup = f"{loading(input)}\nstep = t.segmenter()"
        bench.python("`segmenter()`", input.title, input.notes, setup, "step(melodies)")
