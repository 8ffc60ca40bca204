"""Paths, folders, file lists and standard input as one ordered run of items."""

import codecs
import gzip
import io
import os
import re
import select
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from transphrase import formats
from transphrase.errors import InputError, UsageError
from transphrase.limits import MAX_FILE_BYTES, check_size

STDIN = "-"
STDIN_NAME = "stdin"
_CHUNK_BYTES = 2**18
_PATIENCE_SECONDS = 0.02
_RECORD_SUFFIXES = (".jsonl", ".ndjson")
_RECORD_START = re.compile(rb'\s*\{[ \t]*"')


class Line(NamedTuple):
    """One line of JSONL."""

    source: str
    number: int
    data: bytes


class File(NamedTuple):
    """A music file: its path, or its content when that came through a stream."""

    source: str
    content: str | bytes
    in_folder: bool = False


class Pause:
    """The producer has nothing ready, so whatever has come should be answered now."""


Item = Line | File | InputError


@dataclass(frozen=True)
class Sources:
    paths: Iterable[str | os.PathLike[str]] = ()
    """Files and folders; `-`, or none at all, is standard input."""
    files_from: str | None = None
    """A file of paths, separated by line ends or zero bytes."""
    format: str | None = None
    outputs: tuple[Path, ...] = ()
    """Files that the run writes, and so must not read."""

    _walking: set[str] = field(default_factory=set, init=False)

    def __iter__(self) -> Iterator[Item | Pause]:
        paths = [os.fspath(path) for path in self.paths]
        paths = paths if paths or self.files_from else [STDIN]
        for path in paths:
            refuse_overlap(path, self.outputs)
        for path in paths:
            yield from self._path(path)
        for listed in _listed(self.files_from) if self.files_from else ():
            if isinstance(listed, Pause):
                yield listed
            else:
                refuse_overlap(listed, self.outputs)
                yield from self._path(listed, in_folder=True)

    def _path(self, path: str, in_folder: bool = False) -> Iterator[Item | Pause]:
        """With `in_folder`, a file that is not music is passed over."""
        name = STDIN_NAME if path == STDIN else _name(path)
        try:
            if path == STDIN:
                yield from self._stream(_stdin(), name, False)
                return
            status, suffix = os.stat(path), formats.suffix_of(name)
            is_music = bool(formats.format_by_suffix(name))
            # A large .txt that is named may be JSONL, which has to be read as a stream.
            is_music |= suffix in formats.SHARED_SUFFIXES and (
                in_folder or status.st_size < _CHUNK_BYTES
            )
            is_plain = stat.S_ISREG(status.st_mode)
            if stat.S_ISDIR(status.st_mode):
                yield from self._folder(path)
            elif is_music and is_plain and self.format != "jsonl" and name[-3:].lower() != ".gz":
                yield File(name, path, in_folder)
            elif not in_folder or (is_plain and (is_music or suffix in _RECORD_SUFFIXES)):
                with open(path, "rb") as file:
                    if not (in_folder and os.path.sameopenfile(file.fileno(), 1)):
                        yield from self._stream(file, name, in_folder)
        except OSError as error:
            yield InputError(f"cannot be read: {error.strerror or error}", source=name)
        except (EOFError, zlib.error):
            yield InputError("the gzip data is damaged or cut short; copy it again", source=name)
        except InputError as error:
            yield error.at(source=name)

    def _folder(self, folder: str) -> Iterator[Item | Pause]:
        """Links are followed, but not to a folder that is being walked."""
        real = os.path.realpath(folder)
        if real not in self._walking:
            self._walking.add(real)
            try:
                for name in sorted(os.listdir(folder)):
                    if not name.startswith("."):
                        yield from self._path(os.path.join(folder, name), in_folder=True)
            finally:
                self._walking.remove(real)

    def _stream(
        self, file: io.BufferedReader, name: str, in_folder: bool
    ) -> Iterator[Item | Pause]:
        if file.peek(2)[:2] == b"\x1f\x8b":
            file = cast(io.BufferedReader, gzip.GzipFile(fileobj=file))
        head = b""
        while not head.strip() and (more := file.read1(_CHUNK_BYTES)):
            head = (head[-formats.HEAD_BYTES :] + more).removeprefix(codecs.BOM_UTF8)
        if not _RECORD_START.match(head):
            head += file.read(formats.HEAD_BYTES)
            is_file = (self.format or formats.format_by_suffix(name)) or formats.format_by_content(
                head
            )
            if self.format != "jsonl" and (is_file or (head.strip() and b'{"' not in head)):
                yield File(name, head + file.read(MAX_FILE_BYTES + 1), in_folder)
                return
        elif self.format not in (None, "jsonl"):
            raise InputError(f"holds JSONL records, not {self.format}; give a music file")
        if not in_folder or b'"pitch"' in head or b'"onset"' in head:
            yield from _lines(head, file, name)


def refuse_overlap(source: str, outputs: Iterable[Path]) -> None:
    """Stop a run that would write over its input, or into a folder that it reads."""
    for output in outputs:
        try:
            read = os.fstat(0) if source == STDIN else os.stat(source)
        except OSError:
            return
        if os.path.isfile(output) and os.path.samestat(read, os.stat(output)):
            raise UsageError(f"{output} is both input and output; write to another file")
        is_read = formats.format_by_suffix(output.name) or output.suffix in _RECORD_SUFFIXES
        if (
            is_read
            and stat.S_ISDIR(read.st_mode)
            and Path(source).resolve() in output.resolve().parents
        ):
            raise UsageError(f"{output} lies in the input folder {source}; write it elsewhere")


def _stdin() -> io.BufferedReader:
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("expects JSONL records on standard input, or paths to read; see --help")
    return cast(io.BufferedReader, sys.stdin.buffer)


def _name(path: str) -> str:
    """The same for `a/b`, `./a//b` and `a/b/`, and valid Unicode whatever the file is called."""
    name = os.path.normpath(path) if ".." not in path else str(Path(path))
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _chunks(file: io.BufferedReader) -> Iterator[bytes | Pause]:
    while True:
        if not select.select([file], [], [], _PATIENCE_SECONDS)[0]:
            yield Pause()
        if not (chunk := file.read1(_CHUNK_BYTES)):
            return
        yield chunk


def _lines(head: bytes, file: io.BufferedReader, name: str) -> Iterator[Item | Pause]:
    number, size = 0, 0
    unfinished: list[bytes] = []
    after_return = False
    for chunk in chain([head], _chunks(file), [b"\n"]):
        if isinstance(chunk, Pause):
            yield chunk
            continue
        pieces = chunk.removeprefix(b"\n" * after_return).splitlines(keepends=True)
        after_return = chunk.endswith(b"\r")
        for piece in pieces:
            if size <= MAX_FILE_BYTES:
                unfinished.append(piece)
                size += len(piece)
                try:
                    check_size(size)
                except InputError as error:
                    unfinished = []
                    yield error.at(source=name, line=number + 1)
            if piece.endswith((b"\n", b"\r")):
                number += 1
                if (line := b"".join(unfinished)) and not line.isspace():
                    yield Line(name, number, line.removeprefix(codecs.BOM_UTF8))
                unfinished, size = [], 0


def _listed(list_path: str) -> Iterator[str | Pause]:
    try:
        file = _stdin() if list_path == STDIN else Path(list_path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"{list_path}: cannot be read: {error.strerror}") from None
    rest, separator = b"", b""
    for chunk in _chunks(file):
        if isinstance(chunk, Pause):
            yield chunk
            continue
        rest += chunk
        separator = separator or (b"\0" if b"\0" in rest else b"\n" if b"\n" in rest else b"")
        if separator:
            *names, rest = rest.split(separator)
            cleaned = (name if separator == b"\0" else name.rstrip(b"\r") for name in names)
            yield from (os.fsdecode(name) for name in cleaned if name)
    if rest.strip():
        yield os.fsdecode(rest)
