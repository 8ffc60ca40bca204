"""Records back into other programs' formats. A format is a module with `write(melody, options)`."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from transphrase.errors import InputError, UsageError, choose
from transphrase.files import whole_file
from transphrase.melody import Melody
from transphrase.writers.options import Files, WriteOptions

__all__ = ["FORMATS", "Folder", "WriteOptions", "exporter"]

FORMATS = {
    "midi": ("phrase", "theme"),
    "theme-transformer": (),
    "musicxml": (),
    "kern": (),
    "abc": (),
    "csv": ("note", "phrase", "theme"),
    "lab": ("phrase", "theme"),
}
"""With what each can be written per."""
_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,79}")


class Export(NamedTuple):
    id: str
    source: str
    files: Files


def exporter(to: str, options: WriteOptions) -> Callable[[Sequence[Melody]], list[Export]]:
    if options.per not in (None, *choose(FORMATS, to, "format")):
        raise UsageError(f"{to} cannot be written per {options.per}")
    write = import_module(f"{__name__}.{to.replace('-', '_')}").write
    return lambda melodies: [
        Export(m.id, str(m.meta.get("source", "")), write(m, options)) for m in melodies
    ]


def file_stem(id: str) -> str:
    """A name that is safe on any file system and is this id's alone, even where case is ignored.

    >>> file_stem("k0031"), file_stem("../Erk 10/12")
    ('k0031', 'Erk_10_12~57e29ff5e5')
    """
    if _PLAIN.fullmatch(id):
        return id
    readable = re.sub(r"[^\w-]+", "_", id)[-48:].strip("_-")
    return f"{readable or 'melody'}~{hashlib.sha256(id.encode()).hexdigest()[:10]}"


class Folder:
    """Where exports go. A second record with one id, such as another annotator's, is numbered."""

    def __init__(self, path: Path, inputs: Iterable[Any] = ()) -> None:
        self._path, self._seen = path, Counter[str]()
        self._inputs = {Path(given).resolve() for given in inputs}
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is a file; give a folder to write into")
        if any(folder in self._inputs for folder in (path.resolve(), *path.resolve().parents)):
            raise UsageError(f"{path} is, or lies in, an input folder; write elsewhere")
        path.mkdir(parents=True, exist_ok=True)

    def store(self, export: Export) -> list[Path]:
        stem = file_stem(export.id)
        self._seen[stem] += 1
        stem += f"~{self._seen[stem]}" if self._seen[stem] > 1 else ""
        paths = {
            self._path / f"{stem}{suffix}": content for suffix, content in export.files.items()
        }
        for path, content in paths.items():
            if path.resolve() in self._inputs or (
                export.source.endswith(path.name)
                and path.resolve() == Path(export.source).resolve()
            ):
                raise InputError(f"{path} is an input; write to another folder", id=export.id)
            if path.is_symlink():
                path.unlink()
            with whole_file(path, durable=False) as file:
                file.write(content)
        return list(paths)
