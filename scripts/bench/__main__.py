"""python -m scripts.bench [--data ARCHIVES] [--publish] [PART...]"""

import argparse
from importlib import import_module
from pathlib import Path

from scripts.bench.harness import Bench
from scripts.doc_tables import markdown, publish

PARTS = ("segment", "segmenters", "notation", "midi", "themes", "views", "commands")
HEADER = ("What", "Through", "Input", "Cores", "Seconds", "Notes/s", "Peak MB")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the toolbox beside its peers.")
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, help="the folder of corpus archives")
    parser.add_argument("--publish", action="store_true", help="write docs/speed.md")
    arguments = parser.parse_args()
    for part in arguments.parts:
        bench = Bench(arguments.data and arguments.data.resolve())
        bench.folder.mkdir(parents=True, exist_ok=True)
        import_module(f"scripts.bench.{part}").run(bench)
        rows = [
            (
                *(t.name, t.interface, t.input, t.cores),
                f"{t.seconds:.3g}",
                f"{t.notes_per_second:,.0f}" if t.notes else "",
                f"{t.peak_megabytes:.0f}",
            )
            for t in bench.timings
        ]
        findings = "".join(f"- {finding}\n" for finding in bench.findings)
        text = f"{findings}\n{markdown(HEADER, rows)}".lstrip()
        if arguments.publish:
            publish("speed.md", part, text)
        else:
            print(f"\n{text}\n")


if __name__ == "__main__":
    main()
