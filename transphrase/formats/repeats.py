"""The order in which a score with repeats is played."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from transphrase.errors import InputError

Kind = Literal[
    "stop", "fine", "tocoda", "dacapo", "dalsegno", "double", "segno", "coda", "start", "ending"
]
Stretch = tuple[float, float]

MAX_STRETCHES = 10_000
_AT_ONE_TIME: dict[str, int] = {kind: rank for rank, kind in enumerate(Kind.__args__)}  # type: ignore[attr-defined]


class Sign(NamedTuple):
    time: float
    kind: Kind
    numbers: tuple[int, ...] = ()
    """The passes on which an ending is played, or how often a stop's section is."""


def play_order(written: Sequence[Sign], end: float) -> list[Stretch]:
    """The stretches of written time, as played. After a da capo or dal segno nothing repeats.

    >>> play_order([Sign(4, "ending", (1, 2)), Sign(8, "stop"), Sign(8, "ending", (3,))], 12)
    [(0, 8), (0, 8), (0, 4), (8, 12)]
    """
    signs = sorted(set(written), key=lambda sign: (sign.time, _AT_ONE_TIME[sign.kind]))
    played: list[Stretch] = []
    origin: float = 0
    section: tuple[int, float] = (0, 0)
    index, turn, opened, jumped = 0, 1, False, False
    while index < len(signs):
        time, kind, numbers = signs[index]
        index += 1
        target: tuple[int, float] | None = None
        if kind == "start" or (kind == "double" and not opened and not _at_ending(signs, index)):
            section, turn, opened = (index, time), 1, kind == "start"
        elif kind == "ending":
            if numbers[0] == 1 and turn > 1 and _passes(signs[section[0] : index - 1], 0):
                section, turn = (index - 1, time), 1  # A new set of endings with no start.
            turn = _passes(signs[section[0] :]) if jumped else turn
            opened = False
            if turn not in numbers:
                target = _after_ending(signs, index, end)
        elif kind == "stop":
            if not jumped and turn < max([_passes(signs[section[0] :]), *numbers]):
                target, turn = section, turn + 1
            else:
                section, turn, opened = (index, time), 1, False
        elif kind in ("dacapo", "dalsegno") and not jumped:
            section = target = (kind == "dalsegno" and _find(signs, "segno", 0)) or (0, 0)
            jumped = True
        elif kind == "fine" and jumped:
            return _joined([*played, (origin, time)])
        elif kind == "tocoda" and jumped:
            target = _find(signs, "coda", index)
        if target:
            played.append((origin, time))
            check_stretches(len(played))
            index, origin = target
    return _joined([*played, (origin, end)])


def named_order(
    starts: Sequence[tuple[str, float]], order: Sequence[str], end: float
) -> list[Stretch]:
    """The stretches for a list of section names, such as A A B."""
    stops = [*(time for _, time in starts[1:]), end]
    spans = {name: (time, stop) for (name, time), stop in zip(starts, stops, strict=True)}
    if missing := [name for name in order if name not in spans]:
        raise InputError(f"the playing order names a section {missing[0]!r} that is not there")
    return _joined([(0, starts[0][1]), *(spans[name] for name in order)])


def check_stretches(count: int) -> None:
    if count > MAX_STRETCHES:
        raise InputError(f"more than the limit of {MAX_STRETCHES:,} repeats; leave out --unfold")


def _joined(stretches: Sequence[Stretch]) -> list[Stretch]:
    return [(start, stop) for start, stop in stretches if stop > start]


def _at_ending(signs: Sequence[Sign], index: int) -> bool:
    """Whether an ending opens where the sign before `index` stands."""
    return any(
        s.kind == "ending" and s.time == signs[index - 1].time for s in signs[index : index + 3]
    )


def _passes(signs: Sequence[Sign], least: int = 2) -> int:
    """The highest number in the first set of endings, before another section starts."""
    most = 0
    for index, (_, kind, numbers) in enumerate(signs, 1):
        if kind == "start" or (kind == "stop" and not _at_ending(signs, index)):
            break
        if kind == "ending":
            if most and numbers[0] == 1:
                break
            most = max(most, *numbers)
    return max(most, least)


def _after_ending(signs: Sequence[Sign], index: int, end: float) -> tuple[int, float]:
    """Where play goes on when the ending before `index` is passed over."""
    for later in range(index, len(signs)):
        if signs[later].kind == "stop":
            return later + 1, signs[later].time
        if signs[later].kind in ("ending", "start"):
            return later, signs[later].time
    return len(signs), end


def _find(signs: Sequence[Sign], kind: Kind, start: int) -> tuple[int, float] | None:
    found = ((i + 1, s.time) for i, s in enumerate(signs[start:], start) if s.kind == kind)
    return next(found, None)
