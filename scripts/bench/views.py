"""Each view and each export format."""

import transphrase
from scripts.bench.harness import Bench
from scripts.bench.inputs import essen, loading, stored, three_sizes
from transphrase.writers import FORMATS


def run(bench: Bench) -> None:
    tunes = list(transphrase.find_themes(essen(bench)[::85][:100]))
    sizes = three_sizes(bench, "100 tunes", tunes)
    one, corpus, _ = sizes
    ten = stored(bench, "ten tunes", tunes[:10])
    for input in sizes:
        bench.command("`show`", input.title, input.notes, f"transphrase show < {input.path}")
    for kind, inputs in (
        ("html", sizes),
        ("png", (one, ten)),
        ("svg", (one, ten)),
        ("pdf", (one, ten, corpus)),
    ):
        name = f"`show` {kind}"
        for input in inputs:
            bench.command(
                name, input.title, input.notes, f"transphrase show --out view.{kind} < {input.path}"
            )
        setup = f"{loading(ten)}\nt.show(melodies[:1], 'view.{kind}')"
        bench.python(name, ten.title, ten.notes, setup, f"t.show(melodies, 'view.{kind}')")
    bench.command(
        "`show --attention`",
        one.title,
        one.notes,
        f"transphrase show --attention --out view.png < {one.path}",
    )
    for format in FORMATS:
        name = f"`export` {format}"
        for input in sizes:
            bench.command(
                name,
                input.title,
                input.notes,
                f"transphrase export --to {format} --out exports < {input.path}",
            )
        setup = f"{loading(corpus)}\nt.export(melodies[:1], {format!r}, 'exports')"
        bench.python(
            name, corpus.title, corpus.notes, setup, f"t.export(melodies, {format!r}, 'exports')"
        )
