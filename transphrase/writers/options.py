"""What a user can tell the writers, and what they give back."""

from dataclasses import dataclass
from typing import Literal

from transphrase.errors import InputError
from transphrase.melody import Melody, Span, phrase_spans

Unit = Literal["note", "phrase", "theme"]
Files = dict[str, bytes]
"""Contents by the end of the file's name, such as `.mid`."""


@dataclass(frozen=True)
class WriteOptions:
    per: Unit | None = None
    """For csv and lab, what a row is. For midi, one file for each phrase or theme."""
    melody_only: bool = False
    """Leave out the accompaniment of a melody that was read from MIDI."""


def labelled_phrases(melody: Melody) -> list[tuple[Span, str]]:
    """Each phrase with its form letter, or with no text."""
    if not melody.phrases:
        raise InputError("has no phrases; pipe it through segment first")
    spans = phrase_spans(melody.phrases.ends)
    return list(zip(spans, melody.phrases.labels or [""] * len(spans), strict=True))


def ranked_spans(melody: Melody) -> list[list[Span]]:
    if not melody.themes:
        raise InputError("has no themes; pipe it through themes first")
    return [sorted(theme.spans) for theme in melody.themes.ranked]
