"""Write docs/commands.md from the commands' own help: python -m scripts.reference"""

import inspect
from typing import Any

from typer.main import get_command

from scripts.data import ROOT
from scripts.doc_tables import markdown
from tools.main import COMMANDS, build_app

INTRODUCTION = """# Commands

`make docs` writes this page from each command's `--help`. `esac2jsonl`, `augment`, `train`,
`segment`, `themes`, `score` and `kappa` also install under their own names.
`transphrase --install-completion` sets up shell completion. [Large runs](large-runs.md) describes
the behaviour that all commands share.
"""
SHARED_BY = 4
"""An option that this many commands have is listed once."""


def _rows(command: Any) -> list[tuple[str, str]]:
    context = command.context_class(command)
    records = (p.get_help_record(context) for p in command.params if p.name != "help")
    return [(f"`{name}`", " ".join(text.split())) for name, text in filter(None, records)]


def reference() -> str:
    group: Any = get_command(build_app())
    rows = {name: _rows(group.commands[name]) for name in COMMANDS}
    users = {
        row: [name for name in COMMANDS if row in rows[name]]
        for own in rows.values()
        for row in own
    }
    shared = [(*row, ", ".join(names)) for row, names in users.items() if len(names) >= SHARED_BY]
    sections = [INTRODUCTION]
    for name in COMMANDS:
        own = [row for row in rows[name] if len(users[row]) < SHARED_BY]
        table = f"\n\n{markdown(('Option', 'Meaning'), own)}" if own else ""
        sections.append(f"## {name}\n\n{inspect.cleandoc(group.commands[name].help)}{table}\n")
    sections.append(f"## Shared options\n\n{markdown(('Option', 'Meaning', 'Commands'), shared)}\n")
    return "\n".join(sections)


if __name__ == "__main__":
    (ROOT / "docs" / "commands.md").write_text(reference(), "utf-8")
