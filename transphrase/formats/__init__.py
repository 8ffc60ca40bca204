"""Music files to melodies.

A format is a module with `read(data, name, options)`, which yields a validated melody or an
`InputError` for each piece, and raises one when the whole file is bad. A melody's id is `name`,
or `name#piece` in a format that holds several.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import PurePath

from transphrase.errors import InputError, NotMusicError, choose
from transphrase.formats.options import ReadOptions
from transphrase.limits import check_size
from transphrase.melody import Melody

HEAD_BYTES = 65_536


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    signature: bytes
    """A pattern that marks the format in the head of a file whose name does not."""
    one_piece: bool = False


FORMATS = {
    "json": Format((), rb'\A(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"'),
    "midi": Format((".mid", ".midi", ".kar", ".rmi", ".smf"), rb"\A(MThd|RIFF....RMID)", True),
    "musicxml": Format((".musicxml", ".mxl"), rb"<score-(part|time)wise|\APK\x03\x04", True),
    "mei": Format((".mei",), rb"<mei[\s>]", True),
    "esac": Format((".esac", ".esa", ".sm"), rb"(?im)(^|\r)[ \t]*(MEL|KEY) ?\["),
    "kern": Format((".krn", ".kern"), rb"(?m)(^|[\r\t]|\xef\xbb\xbf)\*\*kern"),
    "abc": Format((".abc",), rb"(?ms)(^|\r|\xef\xbb\xbf)[ \t]*X:.*[\r\n][ \t]*K:"),
    "table": Format((".csv", ".tsv"), rb"(?i)\A[^{]*?(onset.*pitch|pitch.*onset)"),
}
"""Each name is also a module of this package."""

SHARED_SUFFIXES = (".txt", ".xml")
"""Endings that music shares with other files, so that the content has to decide."""


def format_by_suffix(name: str) -> str | None:
    suffix = PurePath(name).suffix.lower()
    return next((key for key, format in FORMATS.items() if suffix in format.suffixes), None)


def format_by_content(data: bytes) -> str | None:
    # Without its zero bytes, the ASCII in UTF-16 text matches too.
    head = data[:HEAD_BYTES]
    head = head[2:].replace(b"\0", b"") if head[:2] in (b"\xff\xfe", b"\xfe\xff") else head
    return next((key for key, format in FORMATS.items() if re.search(format.signature, head)), None)


def is_other(name: str, head: bytes, wanted: str | None) -> bool:
    """Whether a file met in a folder is no music, or not of the one format that is wanted."""
    found = format_by_suffix(name) or format_by_content(head)
    return found is None or wanted not in (None, found)


def read_bytes(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    """The pieces of one file, each with an id of its own and with `name` as its source."""
    seen: Counter[str] = Counter()
    try:
        check_size(len(data))
        plain = name.removesuffix(".gz")
        format = options.format or format_by_suffix(plain) or format_by_content(data)
        if format is None:
            raise NotMusicError(f"not a music file; the formats are {', '.join(FORMATS)}")
        choose(FORMATS, format, "format")
        for piece in import_module(f"{__name__}.{format}").read(data, name, options):
            if isinstance(piece, InputError):
                yield piece.at(source=name)
                continue
            if format == "json":  # Records pass through as they are.
                yield piece
                continue
            unique = piece.id
            while seen[unique]:
                seen[piece.id] += 1
                unique = f"{piece.id}~{seen[piece.id]}"
            seen[unique] = 1
            piece.meta["source"] = name
            yield piece if unique == piece.id else replace(piece, id=unique)
    except InputError as error:
        yield error.at(source=name)
