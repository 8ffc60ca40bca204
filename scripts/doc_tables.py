"""Measured tables, written into the docs between `<!-- NAME -->` and `<!-- /NAME -->`."""

import re
from collections.abc import Iterable, Sequence

from scripts.data import ROOT


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def publish(page: str, name: str, text: str) -> None:
    """Print `text`, and put it in place of the block `name` in `docs/PAGE`."""
    print(f"\n{text}", flush=True)
    path = ROOT / "docs" / page
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    new, count = block.subn(lambda match: f"{match[1]}{text}\n{match[2]}", path.read_text("utf-8"))
    if count != 1:
        raise SystemExit(f"{path} has {count} blocks named {name}")
    path.write_text(new, "utf-8")
