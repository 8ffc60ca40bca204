"""What every notation reader fills in: a part as written.

Times here are ticks, so that tuplets add up exactly.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from transphrase.errors import InputError
from transphrase.formats.repeats import Sign

QUARTER = 2**7 * 3**3 * 5 * 7
WHOLE = 4 * QUARTER
REST = -1000
"""The pitch of a rest, far enough down to stay there when it is transposed."""
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
OWN_MARKS = "phrases"
"""The key in `Part.marks` of a format's own phrase marks, which count unasked."""

Signature = tuple[int, int] | None
"""A time signature, or None for free metre."""


@dataclass(slots=True)
class Part:
    """One staff or voice as written. Notes may overlap only where `polyphonic` is set."""

    name: str = ""
    onset: list[float] = field(default_factory=list)
    pitch: list[int] = field(default_factory=list)
    length: list[float] = field(default_factory=list)
    ties: set[int] = field(default_factory=set)
    """The notes that are tied to a following one."""
    barlines: list[float] = field(default_factory=list)
    meters: list[tuple[float, Signature]] = field(default_factory=list)
    marks: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By kind of mark, times such that the last note to start before each ends a phrase."""
    signs: list[Sign] = field(default_factory=list)
    sections: list[tuple[str, float]] = field(default_factory=list)
    order: list[str] = field(default_factory=list)
    """The sections' names in playing order."""
    order_has_repeats: bool = False
    """Whether the order already spells out what the repeat signs say."""
    end: float = 0
    polyphonic: bool = False
    sung: bool = False

    def add(self, onset: float, pitch: int, length: float, tied: bool = False) -> None:
        if tied:
            self.ties.add(len(self.pitch))
        self.onset.append(onset)
        self.pitch.append(pitch)
        self.length.append(length)

    @property
    def has_notes(self) -> bool:
        return any(pitch > REST // 2 for pitch in self.pitch)


def signature(numerator: int, denominator: int) -> tuple[int, int]:
    if not (0 < numerator <= 1024 and 0 < denominator <= 1024):
        raise InputError(f"{numerator}/{denominator} is not a time signature; correct it")
    return numerator, denominator


def bar_ticks(meter: tuple[int, int]) -> float:
    return WHOLE * meter[0] / meter[1]


def alter_in_key(fifths: int, letter: str) -> int:
    """The sharps, or below 0 the flats, that a key signature gives a letter."""
    return (fifths - "FCGDAEB".index(letter) + 6) // 7


def key_name(fifths: int, minor: bool = False) -> str | None:
    """
    >>> key_name(-2), key_name(3, minor=True), key_name(9)
    ('Bb', 'F#m', None)
    """
    sharps, letter = divmod(fifths + (4 if minor else 1), 7)
    name = "FCGDAEB"[letter] + "#" * sharps + "b" * -sharps + "m" * minor
    return name if abs(fifths) <= 7 else None
