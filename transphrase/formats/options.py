"""What a user can tell the readers."""

from dataclasses import dataclass
from typing import Literal

PhraseMark = Literal["lines", "fermatas", "slurs", "breaths"]


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    """Read everything as this format, whatever its name or content suggests."""
    phrases: PhraseMark | None = None
    """The marks to take as phrase ends, in place of a format's own phrase marks."""
    unfold: bool = False
    """Play repeats out."""
    track: str | None = None
    """The track, part, voice or spine with the melody: its name, or its number from 1."""
    theme_track: str | None = None
    """A MIDI track whose notes are the theme's, by name or number from 1."""
    replaced: tuple[str, ...] = ()
    """Layers of a record that are about to be replaced, and so are dropped unread."""
