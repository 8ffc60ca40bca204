"""The errors that a user can act on. A message gives the cause, then the remedy."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class TransphraseError(Exception):
    """A job that cannot be done as a whole."""


class UsageError(TransphraseError):
    """Options that make no sense, alone or together."""


class InputError(TransphraseError, ValueError):
    """One bad file or melody. The rest of the input can still go through.

    >>> str(InputError("no notes", source="tunes.jsonl", line=4, id="K0031"))
    'tunes.jsonl:4: K0031: no notes'
    """

    def __init__(
        self,
        reason: str,
        *,
        source: str | None = None,
        line: int | None = None,
        id: str | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason, self.source, self.line, self.id = reason, source, line, id

    def at(
        self, *, source: str | None = None, line: int | None = None, id: str | None = None
    ) -> "InputError":
        """Fill in whichever parts of the location are still unknown."""
        self.source, self.line, self.id = self.source or source, self.line or line, self.id or id
        return self

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.source, self.line) if part)
        name = self.id if self.id != self.source else None
        return ": ".join(part for part in (place, name, self.reason) if part)


class NotMusicError(InputError):
    """A file of some other kind: passed over in a folder, an error when named."""


def choose(table: Mapping[str, T], name: str, kind: str) -> T:
    """Look a name up, or say which names there are."""
    if name not in table:
        raise UsageError(f"there is no {kind} {name!r}; choose from {', '.join(table)}")
    return table[name]
