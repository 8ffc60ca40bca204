"""What is done to a batch of items: parse, keep the shard, apply the step, encode."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from transphrase import formats, records
from transphrase.errors import InputError, NotMusicError, TransphraseError, UsageError
from transphrase.formats.options import ReadOptions
from transphrase.limits import check_size
from transphrase.melody import Melody
from transphrase.stream.sources import File, Item, Line

Step = Callable[[Sequence[Melody]], Sequence[Any]]
"""One result for each melody, whatever its neighbours in the batch."""
Outcomes = list[Any]
"""For one item: an encoded result or an `InputError` for each of its melodies."""


class Shard(NamedTuple):
    number: int = 1
    total: int = 1

    def holds(self, id: str) -> bool:
        if self.total == 1:
            return True
        digest = hashlib.sha256(id.encode(errors="replace")).digest()
        return int.from_bytes(digest[:8]) % self.total == self.number - 1


@dataclass(frozen=True)
class Work:
    options: ReadOptions = field(default_factory=ReadOptions)
    step: Step = list
    encode: Callable[[Any], Any] = lambda result: result
    shard: Shard = field(default_factory=Shard)

    def __call__(self, items: Sequence[Item]) -> list[Outcomes]:
        parsed = [[piece for piece in self._pieces(item) if self._is_mine(piece)] for item in items]
        melodies = [piece for pieces in parsed for piece in pieces if isinstance(piece, Melody)]
        results = iter(self._apply(melodies))
        return [
            [_located(next(results) if isinstance(p, Melody) else p, item) for p in pieces]
            for item, pieces in zip(items, parsed, strict=True)
        ]

    def _is_mine(self, piece: Melody | InputError) -> bool:
        return self.shard.holds(
            piece.id if isinstance(piece, Melody) else piece.id or str(piece.source)
        )

    def _pieces(self, item: Item) -> Iterator[Melody | InputError]:
        try:
            if isinstance(item, Line):
                yield records.loads(item.data, self.options.replaced)
            elif isinstance(item, File):
                yield from self._file(item)
            else:
                yield item
        except UsageError:
            raise
        except Exception as error:
            yield _located(_as_input_error(error), item)

    def _file(self, item: File) -> Iterable[Melody | InputError]:
        wanted, named = self.options.format, formats.format_by_suffix(item.source)
        known = formats.FORMATS.get(wanted or named or "")
        if known and known.one_piece and not self.shard.holds(item.source):
            return ()
        if isinstance(data := item.content, str):
            with open(data, "rb", buffering=0) as file:
                data = file.read(formats.HEAD_BYTES)
                if item.in_folder:
                    found = named or formats.format_by_content(data)
                    if found is None or wanted not in (None, found):
                        return ()
                if len(data) == formats.HEAD_BYTES:
                    check_size(os.fstat(file.fileno()).st_size)
                data += file.read()
        pieces = formats.read_bytes(data, item.source, self.options)
        return (p for p in pieces if not (item.in_folder and isinstance(p, NotMusicError)))

    def _apply(self, melodies: Sequence[Melody]) -> list[Any]:
        """A melody on which the step fails is found by halving, and fails alone."""
        try:
            return [self.encode(result) for result in self.step(melodies)] if melodies else []
        except Exception as error:
            if isinstance(error, OSError | TransphraseError) and not isinstance(error, InputError):
                raise
            if len(melodies) == 1:
                return [_as_input_error(error).at(id=melodies[0].id)]
        half = len(melodies) // 2
        return self._apply(melodies[:half]) + self._apply(melodies[half:])


def _located(outcome: Any, item: Item) -> Any:
    if isinstance(outcome, InputError) and not isinstance(item, InputError):
        outcome.at(source=item.source, line=item.number if isinstance(item, Line) else None)
    return outcome


def _as_input_error(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, OSError):
        return InputError(f"cannot be read: {error.strerror}")
    if isinstance(error, MemoryError):
        return InputError("needs more memory than this process may use; split it into parts")
    return InputError(f"internal error ({error!r}); please report it with this input")
