"""One HTML page that works offline: notation, a piano roll and playback for each melody.

Users' text travels as JSON and is put into the page as text alone. Each melody's engraving is
kept compressed until it is looked at, so a page of a thousand tunes opens at once.
"""

import base64
import gzip
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import orjson
import verovio

from transphrase.errors import UsageError
from transphrase.metre import seconds_at
from transphrase.text import printable
from transphrase.views.sheet import Sheet
from transphrase.writers import kern
from transphrase.writers.engraving import engrave

MOST_MELODIES = 20_000
MOST_ENGRAVED_NOTES = 6000
"""A longer melody gets the piano roll alone."""
_ENGRAVING = {
    "inputFrom": "humdrum",
    "pageWidth": 2600,
    "pageHeight": 60000,
    "adjustPageHeight": True,
    "header": "none",
    "footer": "none",
    "svgViewBox": True,
    "svgFormatRaw": True,
    "svgRemoveXlink": True,
    "xmlIdChecksum": True,
}


def check_count(count: int) -> None:
    if count > MOST_MELODIES:
        raise UsageError(f"a page holds at most {MOST_MELODIES:,} melodies; show them in parts")


def page(entries: Sequence[dict[str, Any]]) -> bytes:
    """`entries` come from `entry`, one for each melody."""
    html, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    parts = {
        "style": style,
        "script": script,
        "script-hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "data": orjson.dumps(entries).decode().replace("<", "\\u003c"),
    }
    return re.sub(r"\{\{([a-z-]+)\}\}", lambda slot: parts[slot[1]], html).encode()


def entry(sheet: Sheet) -> dict[str, Any]:
    melody = sheet.melody
    svg, lines = _engraving(sheet) if len(melody) <= MOST_ENGRAVED_NOTES else ("", {})
    lanes = [
        {
            "kind": lane.kind,
            "by": printable(lane.by),
            "stretches": [stretch._asdict() for stretch in lane.stretches],
            "verdicts": list(lane.verdicts.items()),
            "isMain": lane.stretches is sheet.main_phrases,
        }
        for lane in sheet.lanes
    ]
    detail = {
        "pitch": melody.pitch.tolist(),
        "onset": melody.onset.round(3).tolist(),
        "offset": melody.offset.round(3).tolist(),
        "starts": seconds_at(melody, melody.onset).round(3).tolist(),
        "stops": seconds_at(melody, melody.offset).round(3).tolist(),
        "bars": [] if melody.bars is None else melody.bars.round(3).tolist(),
        "lanes": lanes,
        "svg": svg,
        "lines": lines,
    }
    return {
        "id": printable(melody.id),
        "title": printable(melody.title),
        "notes": len(melody),
        "phrases": len(sheet.main_phrases),
        "disagreement": sheet.disagreement,
        "detail": base64.b64encode(gzip.compress(orjson.dumps(detail), 6, mtime=0)).decode(),
    }


@cache
def _toolkit() -> Any:
    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.setOptions(_ENGRAVING)
    return toolkit


def _engraving(sheet: Sheet) -> tuple[str, dict[str, int]]:
    """The SVG, and for each line of the kern, which names verovio's notes, the melody's note."""
    lines = list(kern.lines(engrave(sheet.melody, trim=True)))
    toolkit = _toolkit()
    toolkit.loadData("".join(f"{line}\n" for line, _ in lines))
    svg = "".join(toolkit.renderToSVG(number + 1) for number in range(toolkit.getPageCount()))
    return svg, {str(number): note for number, (_, note) in enumerate(lines, 1) if note is not None}
