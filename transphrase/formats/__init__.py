"""Music files to melodies.

A format is a module with `read(data, name, options)`, which yields a validated melody or an
`InputError` for each piece, and raises one when the whole file is bad. A melody's id is `name`,
or `name#piece` in a format that holds several.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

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

_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}
_SIGNATURES = {name: re.compile(format.signature) for name, format in FORMATS.items()}
SHARED_SUFFIXES = (".txt", ".xml")
"""Endings that music shares with other files, so that the content has to decide."""


def suffix_of(name: str) -> str:
    """In lower case, and from under any `.gz`.

    >>> suffix_of("a.b/Song.MID.gz"), suffix_of("a.b/song")
    ('.mid', '')
    """
    _, dot, suffix = name.lower().removesuffix(".gz").rpartition(".")
    return "" if "/" in suffix or not dot else dot + suffix


def format_by_suffix(name: str) -> str | None:
    return _BY_SUFFIX.get(suffix_of(name))


def format_by_content(data: bytes) -> str | None:
    # Without its zero bytes, the ASCII in UTF-16 text matches too.
    head = data[:HEAD_BYTES]
    head = head[2:].replace(b"\0", b"") if head[:2] in (b"\xff\xfe", b"\xfe\xff") else head
    return next((name for name, pattern in _SIGNATURES.items() if pattern.search(head)), None)


@cache
def _reader(format: str) -> Callable[[bytes, str, ReadOptions], Iterator[Melody | InputError]]:
    choose(FORMATS, format, "format")
    read: Callable[..., Iterator[Melody | InputError]] = import_module(f"{__name__}.{format}").read
    return read


def read_bytes(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    """The pieces of one file, each with an id of its own and with `name` as its source."""
    seen: dict[str, int] = {}
    try:
        check_size(len(data))
        format = options.format or format_by_suffix(name) or format_by_content(data)
        if format is None:
            raise NotMusicError(f"not a music file; the formats are {', '.join(FORMATS)}")
        for piece in _reader(format)(data, name, options):
            if isinstance(piece, InputError):
                yield piece.at(source=name)
                continue
            if format == "json":  # Records pass through as they are.
                yield piece
                continue
            unique = piece.id
            while unique in seen:
                seen[piece.id] += 1
                unique = f"{piece.id}~{seen[piece.id]}"
            seen[unique] = 1
            piece.meta["source"] = name
            yield piece if unique == piece.id else replace(piece, id=unique)
    except InputError as error:
        yield error.at(source=name)
