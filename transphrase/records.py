"""Melodies to and from JSON records, with all validation."""

from collections.abc import Collection
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from transphrase.errors import InputError
from transphrase.limits import check_notes, check_time
from transphrase.melody import Floats, Melody, Meter, Phrases, Theme, Themes

VERSION = 1
_REQUIRED = ("id", "pitch", "onset", "duration")
_KNOWN = frozenset({"v", *_REQUIRED, "bars", "meters", "meta", "phrases", "themes"})


def loads(line: bytes | str, ignore: Collection[str] = ()) -> Melody:
    """Parse one line of JSONL. The layers named in `ignore` are dropped unread."""
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"not JSON ({error.msg}, column {error.colno}); write one whole record on each line"
        ) from None
    if isinstance(record, dict):
        for layer in ignore:
            record.pop(layer, None)
    return from_record(record)


def dumps(melody: Melody) -> bytes:
    """One line of JSONL, with its line end."""
    return json_line(to_record(melody))


def json_line(value: Any) -> bytes:
    return orjson.dumps(
        value,
        default=lambda array: array.tolist(),
        option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE,
    )


def to_record(melody: Melody) -> dict[str, Any]:
    """The record of a melody. Its note columns are numpy arrays, shared with the melody."""
    phrases, themes = melody.phrases, melody.themes
    return _present(
        melody.extra,
        v=VERSION,
        id=melody.id,
        pitch=melody.pitch,
        onset=melody.onset,
        duration=melody.duration,
        bars=melody.bars,
        meters=melody.meters and [list(meter) for meter in melody.meters],
        meta=melody.meta or None,
        phrases=phrases
        and _present(
            phrases.extra,
            by=phrases.by,
            ends=phrases.ends,
            confidence=phrases.confidence,
            labels=phrases.labels,
        ),
        themes=themes
        and _present(
            themes.extra,
            by=themes.by,
            ranked=[
                {"spans": [list(span) for span in theme.spans], **theme.extra}
                for theme in themes.ranked
            ],
        ),
    )


def from_record(record: Any) -> Melody:
    """Validate a record, whose columns may be lists or arrays, and make it a melody."""
    if not isinstance(record, dict):
        raise InputError("not a record; each line must be one JSON object")
    name = record.get("id")
    try:
        return _melody(record)
    except InputError as error:
        raise error.at(id=name if isinstance(name, str) else None) from None


def _present(extra: dict[str, Any], **fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None} | extra


def _others(fields: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in known}


def _melody(record: dict[str, Any]) -> Melody:
    version = record.get("v", VERSION)
    if not isinstance(version, int | float):
        raise InputError(f"v must be a number; write {VERSION} without quotes")
    if version != VERSION:
        raise InputError(
            f"record format version {version!r} is not known to this release, "
            f"which reads version {VERSION}; upgrade transphrase"
        )
    if missing := [name for name in _REQUIRED if name not in record]:
        raise InputError(f"no {missing[0]!r}; a record needs id, pitch, onset and duration")
    if not isinstance(record["id"], str) or not record["id"]:
        raise InputError("the id must be text; give it a name in quotes")
    pitch, onset, duration = (_numbers(record[name], name) for name in _REQUIRED[1:])
    _check_notes(pitch, onset, duration)
    meta = record.get("meta")
    if meta is not None and not isinstance(meta, dict):
        raise InputError('meta must be an object, such as {"title": "A tune"}')
    bars, meters, phrases, themes = map(record.get, ("bars", "meters", "phrases", "themes"))
    return Melody(
        record["id"],
        pitch.astype(np.int64),
        onset,
        duration,
        None if bars is None else _bars(bars),
        None if meters is None else _meters(meters),
        meta or {},
        None if phrases is None else _phrases(phrases, len(pitch)),
        None if themes is None else _themes(themes, len(pitch)),
        _others(record, _KNOWN),
    )


def _numbers(values: Any, name: str) -> Floats:
    if isinstance(values, list | np.ndarray):
        check_notes(len(values))
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.empty(())
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a flat list of numbers")
    return array.astype(np.float64, copy=False)


def _check_notes(pitch: Floats, onset: Floats, duration: Floats) -> None:
    if not len(pitch) == len(onset) == len(duration):
        raise InputError(
            f"pitch, onset and duration have {len(pitch)}, {len(onset)} and {len(duration)} "
            "entries; give one of each for every note"
        )
    if not len(pitch):
        raise InputError("no notes; a melody needs at least one pitched note")
    if (bad := (pitch != np.rint(pitch)) | (pitch < 0) | (pitch > 127)).any():
        note = bad.argmax()
        raise InputError(f"note {note} has pitch {pitch[note]:g}; use whole MIDI numbers, 0 to 127")
    if (bad := onset[1:] < onset[:-1]).any():
        note = bad.argmax()
        raise InputError(f"note {note + 1} starts before note {note}; sort the notes by onset")
    if not duration.min() > 0:
        note = duration.argmin()
        raise InputError(f"note {note} has duration {duration[note]:g}; make it greater than 0")
    check_time(onset[0])
    check_time((onset + duration).max())


def _bars(values: Any) -> Floats:
    bars = _numbers(values, "bars")
    if not (bars[1:] > bars[:-1]).all():
        raise InputError("bars must rise; list each downbeat once, in time order")
    if len(bars):
        check_time(max(-bars[0], bars[-1]))
    return bars


def _is_whole(value: Any, low: int, high: int) -> bool:
    return type(value) in (int, float) and low <= value <= high and value == int(value)


def _meters(values: Any) -> list[Meter]:
    if not isinstance(values, list) or not all(
        isinstance(meter, list | tuple)
        and len(meter) == 3
        and isinstance(meter[0], int | float)
        and _is_whole(meter[1], 1, 1024)
        and _is_whole(meter[2], 1, 1024)
        for meter in values
    ):
        raise InputError("meters must list [time, numerator, denominator], such as [[0, 3, 4]]")
    meters = [Meter(time, int(count), int(unit)) for time, count, unit in values]
    if any(later.time < earlier.time for earlier, later in pairwise(meters)):
        raise InputError("meters must be in time order; sort them")
    for meter in meters:
        check_time(meter.time)
    return meters


def _layer_list(layer: Any, name: str, key: str) -> list[Any]:
    if not isinstance(layer, dict) or not isinstance(values := layer.get(key), list):
        raise InputError(f"{name} must be an object with a list named {key!r}")
    if not isinstance(layer.get("by"), str | None):
        raise InputError(f"{name}.by must be text; put it in quotes")
    return values


def _phrases(layer: Any, notes: int) -> Phrases:
    ends = _layer_list(layer, "phrases", "ends")
    if not all(_is_whole(end, 0, notes - 1) for end in ends):
        raise InputError(f"phrases.ends must be note indices from 0 to {notes - 1}")
    if any(later <= earlier for earlier, later in pairwise(ends)):
        raise InputError("phrases.ends must rise; sort them and list each once")
    if not ends or ends[-1] != notes - 1:
        raise InputError(f"phrases.ends must finish with the last note; add {notes - 1}")
    confidence, labels = layer.get("confidence"), layer.get("labels")
    if confidence is not None and not (
        _is_list(confidence, len(ends), int | float) and all(0 <= p <= 1 for p in confidence)
    ):
        raise InputError("phrases.confidence must hold one number from 0 to 1 for each phrase")
    if labels is not None and not _is_list(labels, len(ends), str):
        raise InputError("phrases.labels must hold one text for each phrase")
    extra = _others(layer, ("ends", "by", "confidence", "labels"))
    return Phrases([int(end) for end in ends], layer.get("by"), confidence, labels, extra)


def _is_list(values: Any, length: int, kind: Any) -> bool:
    return (
        isinstance(values, list | tuple)
        and len(values) == length
        and all(isinstance(value, kind) for value in values)
    )


def _themes(layer: Any, notes: int) -> Themes:
    ranked = []
    for theme in _layer_list(layer, "themes", "ranked"):
        spans = _layer_list(theme, "each theme", "spans")
        if not all(
            _is_list(span, 2, int | float)
            and _is_whole(span[0], 0, notes)
            and _is_whole(span[1], span[0] + 1, notes)
            for span in spans
        ):
            raise InputError(f"a theme's spans must be [start, stop], 0 <= start < stop <= {notes}")
        if any(later[0] < earlier[1] for earlier, later in pairwise(sorted(spans))):
            raise InputError("a theme's spans overlap; merge or shorten them")
        ranked.append(Theme([(int(a), int(b)) for a, b in spans], _others(theme, ("spans",))))
    return Themes(ranked, layer.get("by"), _others(layer, ("ranked", "by")))
