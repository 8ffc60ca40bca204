"""The remaining commands."""

import transphrase
from scripts.bench.harness import Bench
from scripts.bench.inputs import essen, loading, stored, three_sizes


def run(bench: Bench) -> None:
    tunes = essen(bench)[::10]
    sizes = three_sizes(bench, "a tenth of Essen", tunes)
    bench.command("`--help`", "", 0, "transphrase --help")
    bench.command(
        "`corpus essen`", "Essen", sum(map(len, essen(bench))), "transphrase corpus essen"
    )
    for input in sizes:
        guesses = stored(
            bench, "guesses", transphrase.segment(transphrase.read(input.path), "pause")
        ).path
        cases = {
            "read": (f"transphrase read {input.path}", f"list(t.read({str(input.path)!r}))"),
            "augment": (
                f"augment --transpose -2:2 --scale-shift --split-merge {input.path}",
                "list(t.augment(melodies, range(-2, 3), True, False, True))",
            ),
            "score": (f"score --gold {input.path} --pred {guesses}", "t.score(melodies, guesses)"),
            "kappa": (f"kappa {input.path} {guesses}", "t.kappa(melodies + guesses)"),
        }
        if input.melodies > 1:
            cases["split"] = (f"transphrase split {input.path}", "t.split(melodies)")
        setup = (
            f"{loading(input)}\nguesses = list(t.read({str(guesses)!r}))\nt.score, t.kappa, t.split"
        )
        for name, (command, statement) in cases.items():
            bench.command(f"`{name}`", input.title, input.notes, command)
            if input is sizes[-1]:
                bench.python(f"`{name}`", input.title, input.notes, setup, statement)
    for input in sizes[1:]:
        bench.command(
            "`train`, one epoch",
            input.title,
            input.notes,
            f"train --epochs 1 --out bench.model {input.path}",
        )
